"""Ray-cast places, for the demo, the tests and training. Their scores say nothing of real scans."""

from pc_perception.simulator.places import PLACES
from pc_perception.simulator.scans import simulate, varied_scan
from pc_perception.simulator.sensors import SENSORS

__all__ = ["PLACES", "SENSORS", "simulate", "varied_scan"]

"""A ray-cast street, for the demo, the tests and training. Its scores say nothing of real scans."""

from pc_perception.simulator.sensors import SENSORS, simulate

__all__ = ["SENSORS", "simulate"]

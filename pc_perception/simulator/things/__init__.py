"""Whatever stands in a place. Each maker returns a new thing on its own origin, facing +x."""

from collections.abc import Callable, Mapping

from pc_perception.simulator.dice import Dice
from pc_perception.simulator.solids import Solids

Maker = Callable[[Dice], Solids]
Odds = Mapping[Maker, float]

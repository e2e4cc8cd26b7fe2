"""The kinds of place, and what is stood about the robot in each."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from pc_perception.simulator.dice import Dice
from pc_perception.simulator.places import grounds, interiors, streets
from pc_perception.simulator.site import Site
from pc_perception.simulator.things import mixes

_CLOSE_PEOPLE_M = (0.5, 3.2)
_CLOSE_THINGS_M = (0.8, 3.2)


@dataclass(frozen=True)
class Place:
    """`make` takes the sensor's height, which a ceiling must clear."""

    make: Callable[[Dice, float], Site]
    indoors: bool
    odds: float  # of being drawn for training

    def build(self, dice: Dice, sensor_height_m: float, *, crowded: bool) -> Site:
        """A crowded place has people, their look-alikes and low things close to the robot."""
        site = self.make(dice, sensor_height_m)
        if crowded:
            site.surround_robot(mixes.CLOSE_PEOPLE, dice.randint(2, 7), *_CLOSE_PEOPLE_M)
            site.surround_robot(mixes.PEOPLE, dice.randint(0, 6), 2.5, 14)
            close = mixes.LOOSE_FURNITURE if self.indoors else mixes.CLOSE_FURNITURE
            site.surround_robot(close, dice.randint(0, 4), *_CLOSE_THINGS_M)
            others = mixes.LOOSE_FURNITURE if self.indoors else mixes.STREET_FURNITURE
            site.surround_robot(others, dice.randint(1, 9), 1.1, 10)
            site.surround_robot(mixes.LOW_THINGS, dice.randint(0, 6), 1, 12)
        return site


PLACES = {
    "street": Place(partial(streets.street, streets.SUBURB), indoors=False, odds=22),
    "city": Place(partial(streets.street, streets.CITY), indoors=False, odds=13),
    "avenue": Place(partial(streets.street, streets.AVENUE), indoors=False, odds=7),
    "country": Place(partial(streets.street, streets.COUNTRY), indoors=False, odds=9),
    "plaza": Place(grounds.plaza, indoors=False, odds=6),
    "yard": Place(grounds.yard, indoors=False, odds=7),
    "car_park": Place(grounds.car_park, indoors=False, odds=4),
    "park": Place(grounds.park, indoors=False, odds=6),
    "rough": Place(grounds.rough, indoors=False, odds=4),
    "rooms": Place(interiors.rooms, indoors=True, odds=9),
    "workshop": Place(interiors.workshop, indoors=True, odds=4),
    "corridor": Place(interiors.corridor, indoors=True, odds=4),
    "lobby": Place(interiors.lobby, indoors=True, odds=7),
    "warehouse": Place(interiors.warehouse, indoors=True, odds=3),
    "garage": Place(interiors.garage, indoors=True, odds=3),
}

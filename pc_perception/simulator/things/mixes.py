"""How often each thing is met, by the kind of spot."""

from functools import partial

from pc_perception.classes import VEGETATION
from pc_perception.simulator.things import (
    Odds,
    clutter,
    furniture,
    people,
    plants,
    structures,
    vehicles,
)

PEOPLE: Odds = {
    people.walking: 9,
    people.group: 2,
    people.child: 2,
    people.crouching: 2,
    people.bending: 0.8,
    people.sitting: 0.7,
    people.lying: 2,
}
CLOSE_PEOPLE: Odds = {**PEOPLE, people.walking: 14, people.group: 4}
VEHICLES: Odds = {vehicles.car: 16, vehicles.van: 3, vehicles.lorry: 1}
LOW_THINGS: Odds = {
    clutter.box: 4,
    clutter.pallet: 2,
    clutter.tyre: 1,
    clutter.dog: 1,
    clutter.luggage: 1,
    clutter.beam: 1,
    clutter.cone: 1,
}
# What stands on a pavement. Much of it is a person's size.
STREET_FURNITURE: Odds = {
    vehicles.parked_cycle: 6,
    vehicles.cycle_rank: 2.5,
    plants.shrub: 2.5,
    plants.staked_tree: 1.5,
    structures.bollard: 1.5,
    structures.pole: 3,
    clutter.litter_bin: 3,
    clutter.cabinet: 1.5,
    clutter.hydrant: 0.8,
    clutter.board: 0.6,
    clutter.trolley: 0.5,
    clutter.junk: 1,
    partial(clutter.potted_plant, label=VEGETATION): 1,
    furniture.bench: 1.5,
    furniture.chair: 1,
}
# Close up, a sensor sees only a slice of these, which is much like a slice of a person.
CLOSE_FURNITURE: Odds = {**STREET_FURNITURE, vehicles.parked_cycle: 14, vehicles.cycle_rank: 8}
GREENERY: Odds = {
    plants.tree: 5,
    plants.bush: 6,
    plants.weeds: 2,
    plants.shrub: 1.5,
    plants.staked_tree: 0.5,
}
WALL_FURNITURE: Odds = {
    clutter.cabinet: 4,
    furniture.bookcase: 3,
    furniture.table: 3,
    furniture.sofa: 1,
    furniture.counter: 1,
    furniture.chair: 1,
    furniture.bench: 0.5,
    clutter.litter_bin: 1,
    clutter.box: 2,
    clutter.junk: 1.5,
}
LOOSE_FURNITURE: Odds = {
    furniture.table: 5,
    furniture.chair: 5,
    furniture.sofa: 1,
    furniture.counter: 1.5,
    clutter.cabinet: 1,
    clutter.board: 1,
    clutter.trolley: 1,
    clutter.potted_plant: 1,
    clutter.litter_bin: 1,
    clutter.hydrant: 0.5,
    clutter.junk: 3,
}
WORKSHOP: Odds = {**WALL_FURNITURE, **LOOSE_FURNITURE, clutter.junk: 6, furniture.counter: 4}
STOCK: Odds = {clutter.pallet: 5, clutter.box: 3, clutter.trolley: 1, clutter.junk: 2}

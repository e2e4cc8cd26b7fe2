"""People: a jointed body of any build, clothes and pose. Angles are in radians."""

import math
from dataclasses import dataclass, replace

from pc_perception.classes import PERSON
from pc_perception.simulator.dice import Dice
from pc_perception.simulator.solids import Solids, Surface, Vector, rotation

_CHILD_SHARE = 0.15
_COAT_SHARE = 0.25
_BACKPACK_SHARE = 0.2
_HANDBAG_SHARE = 0.15
_RAISED_ARM_SHARE = 0.3
# As shares of a person's height.
_THIGH = 0.245
_SHIN = 0.25
_TRUNK = 0.3
_ARM_BONE = 0.175
_WIDEST_STEP = 0.4


@dataclass(frozen=True)
class Limb:
    """Each bone swings forward from hanging straight down. `spread` takes both outwards."""

    upper: float
    lower: float
    spread: float = 0.0


@dataclass(frozen=True)
class Pose:
    """The trunk leans forward from upright."""

    lean: float
    legs: tuple[Limb, Limb]
    arms: tuple[Limb, Limb]


def _along(start: Vector, length: float, swing: float, spread: float) -> Vector:
    in_plane = length * math.cos(spread)
    return (
        start[0] + in_plane * math.sin(swing),
        start[1] + length * math.sin(spread),
        start[2] - in_plane * math.cos(swing),
    )


def adult_height(dice: Dice) -> float:
    """In metres."""
    return dice.uniform(1.48, 1.95)


def _child_height(dice: Dice) -> float:
    return dice.uniform(0.9, 1.45)


def _any_height(dice: Dice) -> float:
    return _child_height(dice) if dice.chance(_CHILD_SHARE) else adult_height(dice)


def body(dice: Dice, pose: Pose, height_m: float) -> Solids:
    """A body about the middle of its hips."""
    person = Solids()
    girth = dice.uniform(0.85, 1.35) * (height_m / 1.72) ** 0.7
    folds = dice.uniform(0, 0.012)
    top = Surface(PERSON, dice.scale(0.05, 0.7), lumps_m=folds)
    trousers = Surface(PERSON, dice.scale(0.04, 0.55), lumps_m=folds)
    skin = Surface(PERSON, dice.uniform(0.1, 0.45))

    hips = (0.0, 0.0, 0.0)
    spine = math.pi - pose.lean
    neck = _along(hips, _TRUNK * height_m, spine, 0)
    shoulders = _along(hips, 0.9 * _TRUNK * height_m, spine, 0)
    chest = dice.uniform(0.21, 0.28) * girth
    breadth = dice.uniform(0.31, 0.38) * girth
    upper_back = _along(hips, 0.78 * _TRUNK * height_m, spine, 0)
    person.rod(top, hips, upper_back, chest, width=breadth, rounded=True)
    head = dice.uniform(0.19, 0.25) * (height_m / 1.72) ** 0.35
    x, _, z = _along(neck, 0.05 + head / 2, spine - dice.uniform(-0.1, 0.5), 0)
    person.rod(skin, shoulders, (x, 0, z), head / 2)
    person.ellipsoid(skin, (head, 0.85 * head, 1.1 * head), (x, 0, z - 0.55 * head))

    sleeve = dice.uniform(0.085, 0.12) * girth
    for side, leg, arm in zip((-1, 1), pose.legs, pose.arms, strict=True):
        hip = (0.0, side * 0.085 * girth, 0.0)
        knee = _along(hip, _THIGH * height_m, leg.upper, side * leg.spread)
        ankle = _along(knee, _SHIN * height_m, leg.lower, side * leg.spread / 2)
        toe = _along(ankle, 0.085 * height_m, leg.lower + 1.4, 0)
        person.rod(trousers, hip, knee, 0.17 * girth, rounded=True)
        person.rod(trousers, knee, ankle, 0.125 * girth, rounded=True)
        person.rod(trousers, ankle, toe, 0.09 * girth, rounded=True)
        shoulder = (shoulders[0], side * (breadth / 2 + 0.015), shoulders[2])
        elbow = _along(shoulder, _ARM_BONE * height_m, arm.upper, side * arm.spread)
        hand = _along(elbow, _ARM_BONE * height_m, arm.lower, side * (arm.spread - 0.1))
        person.rod(top, shoulder, elbow, sleeve, rounded=True)
        person.rod(top, elbow, hand, 0.8 * sleeve, rounded=True)

    if dice.chance(_COAT_SHARE):
        between_legs = (pose.legs[0].upper + pose.legs[1].upper) / 2
        hem = _along(hips, dice.uniform(0.1, 0.4) * height_m, between_legs, 0)
        person.rod(top, hips, hem, 1.2 * chest, width=1.15 * breadth, rounded=True)
    if dice.chance(_BACKPACK_SHARE):
        x, _, z = _along(upper_back, 0.2 * girth, spine + math.pi / 2, 0)
        pack = (0.2 * girth, 0.3 * girth, 0.45 * girth)
        person.box(trousers, pack, (x, 0, z - 0.33 * girth), pitch=pose.lean, rounding=0.65)
    if dice.chance(_HANDBAG_SHARE) and hand[2] > ankle[2] + 0.4:
        bag = (dice.uniform(0.2, 0.4), 0.14, 0.3)
        person.box(trousers, bag, (hand[0], hand[1] + 0.04, hand[2] - 0.3), rounding=0.5)
    return person


def _grounded(person: Solids, pitch: float = 0.0, roll: float = 0.0) -> Solids:
    """Turned about its spine and then tipped, with its lowest part on the ground."""
    turned = Solids()
    turned.put_turned(person, rotation(pitch=pitch) @ rotation(yaw=roll))
    low, high = turned.bounds()
    resting = Solids()
    resting.put(turned, (-(low[0] + high[0]) / 2, 0, -low[2] - 0.015))
    return resting


def _arm(dice: Dice, swing: float) -> Limb:
    if dice.chance(_RAISED_ARM_SHARE):
        upper = dice.triangular(-0.3, 1.8, 0)
        return Limb(upper, upper + dice.uniform(0.6, 2.3), dice.triangular(0, 0.9, 0.1))
    return Limb(swing, swing + dice.uniform(0.05, 0.6), dice.uniform(0.03, 0.2))


def _stride(dice: Dice) -> Pose:
    step = dice.around(dice.choice([0.1, 0.45, 0.5]))
    stance = dice.uniform(0, 0.12)
    left, right = (Limb(s, s - dice.triangular(0, 0.7, 0), stance) for s in (step, -step))
    return Pose(dice.gauss(0.04, 0.07), (left, right), (_arm(dice, -step), _arm(dice, step)))


def walking(dice: Dice) -> Solids:
    """An adult who walks or stands."""
    return _grounded(body(dice, _stride(dice), adult_height(dice)))


def in_step(dice: Dice, phase: float) -> Solids:
    """An adult at that phase of their gait. Dice in the same state give the same person."""
    step = _WIDEST_STEP * math.sin(phase)
    left, right = (Limb(swing, swing - 0.25, 0.05) for swing in (step, -step))
    near, far = (Limb(swing, swing + 0.3, 0.1) for swing in (-step, step))
    return _grounded(body(dice, Pose(0.04, (left, right), (near, far)), adult_height(dice)))


def child(dice: Dice) -> Solids:
    """A child who walks or stands."""
    return _grounded(body(dice, _stride(dice), _child_height(dice)))


def bending(dice: Dice) -> Solids:
    """Stooping over something."""
    pose = replace(_stride(dice), lean=dice.uniform(0.4, 1.5))
    return _grounded(body(dice, pose, _any_height(dice)))


def crouching(dice: Dice) -> Solids:
    """Squatting, or on one knee or both."""
    squat = Limb(dice.uniform(1.1, 2.0), dice.uniform(-1.0, -0.4), dice.uniform(0.05, 0.4))
    kneel = Limb(dice.uniform(0, 1.2), -math.pi / 2, dice.uniform(0, 0.2))
    legs = dice.pick({(squat, squat): 3, (squat, kneel): 1, (kneel, kneel): 1})
    arms = (_arm(dice, dice.uniform(0, 0.9)), _arm(dice, dice.uniform(0, 0.9)))
    return _grounded(body(dice, Pose(dice.uniform(0.1, 1.0), legs, arms), _any_height(dice)))


def seated_pose(dice: Dice) -> Pose:
    """As on a chair or a saddle."""
    left, right = (
        Limb(dice.uniform(1.2, 1.6), dice.uniform(-0.4, 0.5), dice.uniform(0.05, 0.3))
        for _ in range(2)
    )
    arm = Limb(dice.uniform(0.1, 0.8), dice.uniform(1.0, 1.7), 0.15)
    return Pose(dice.uniform(-0.15, 0.45), (left, right), (arm, arm))


def sitting(dice: Dice) -> Solids:
    """On the ground, with the legs out or the knees up."""
    raised = dice.uniform(0, 0.9)
    leg = Limb(math.pi / 2 + raised, math.pi / 2 - raised, dice.uniform(0.05, 0.5))
    pose = replace(seated_pose(dice), legs=(leg, leg))
    return _grounded(body(dice, pose, _any_height(dice)))


def lying(dice: Dice) -> Solids:
    """On the back, the front or a side, where the legs may be drawn up."""
    roll = dice.pick({0.0: 2, math.pi: 1, math.pi / 2: 1, -math.pi / 2: 1})
    on_side = abs(roll) == math.pi / 2
    most_bend = {0.0: dice.choice([0.1, 0.1, 0.8]), math.pi: 0.05}.get(roll, 1.2)
    most_spread = 0.03 if on_side else 0.3
    bends = (dice.uniform(0, most_bend), dice.uniform(0, most_bend))
    left, right = (Limb(bend, -bend, dice.uniform(0, most_spread)) for bend in bends)
    swing = dice.uniform(0, 1.5) * on_side
    near, far = (
        Limb(swing, 1.4 * swing, 0.05 if on_side else dice.triangular(0.05, 2.2, 0.05))
        for _ in range(2)
    )
    pose = Pose(dice.uniform(0, 0.3) * on_side, (left, right), (near, far))
    person = Solids()
    # The trunk bears the weight, so a toe or a bag may sink into the ground.
    turn = rotation(pitch=-math.pi / 2) @ rotation(yaw=roll)
    lift = dice.uniform(0.16, 0.22) if on_side else dice.uniform(0.1, 0.15)
    person.put_turned(body(dice, pose, _any_height(dice)), turn, (0, 0, lift))
    return person


def group(dice: Dice) -> Solids:
    """Two to four people side by side."""
    people = Solids()
    count = dice.randint(2, 4)
    apart = dice.uniform(0.5, 0.85)
    for place in range(count):
        one = child(dice) if dice.chance(_CHILD_SHARE) else walking(dice)
        people.put(one, (dice.around(0.35), apart * (place - (count - 1) / 2), 0), dice.around(0.6))
    return people

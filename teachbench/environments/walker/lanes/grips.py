"""Grasping: a hand pins itself to the first graspable shape that it met and still overlaps."""

from typing import Any

from teachbench.environments.walker.lanes.pairs import part_in, within
from teachbench.environments.walker.lanes.records import Worlds
from teachbench.environments.walker.units import GRASP_REACH
from teachbench.kernels.compiling import inlined
from teachbench.kernels.simd import WIDTH, narrow


@inlined
def first_listed(worlds: Worlds, slot: int, hand: int) -> int:
    """Return the pair that the hand would grasp, or -1."""
    pairs, first = worlds.pairs[slot, hand], -1
    for i in range(worlds.vicinities[slot, hand].count):
        if pairs[i].listed and (first < 0 or pairs[i].listed < pairs[first].listed):
            first = i
    return first


@inlined
def grasp(worlds: Worlds, slot: int, record: Any) -> None:
    near, first = worlds.vicinities[slot, record.a], first_listed(worlds, slot, record.a)
    if near.held >= 0 or first < 0:
        return
    hand, pair = part_in(worlds, slot, record.a), worlds.pairs[slot, record.a, first]
    if within(hand, worlds.shapes[slot, pair.shape], GRASP_REACH):
        grip = narrow(record, slot % WIDTH)
        grip.engaged, grip.anchor_bx, grip.anchor_by = 1, hand.x, hand.y
        near.held = pair.shape
    else:
        pair.listed = 0


@inlined
def release(grip: Any, near: Any) -> None:
    grip.engaged = grip.impulse_x = grip.impulse_y = 0
    near.held = -1

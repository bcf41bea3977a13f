"""Which terrain shapes each part is near, which it touches, and handing those to the solver.

Pairs are visited newest first, as Box2D does. The order shows: it decides what a contact flag
reads when one contact begins and another ends in the same step.
"""

from typing import Any

from teachbench.environments.compiling import compiled, inlined
from teachbench.environments.walker.lanes.manifold import Pose, find_manifold
from teachbench.environments.walker.lanes.records import BOX_MARGIN, SKIN, Worlds
from teachbench.environments.walker.scenery import first_reaching
from teachbench.environments.walker.simd import WIDTH, narrow, wide

_SHAPE_MARGIN = SKIN + BOX_MARGIN
_LOOKAHEAD = 2  # In steps of the present motion.


@inlined
def part_in(worlds: Worlds, slot: int, index: int) -> Any:
    return narrow(worlds.parts[slot // WIDTH, index], slot % WIDTH)


@inlined
def within(box: Any, shape: Any, margin: float) -> bool:
    return (
        box.left <= shape.right + margin
        and box.right >= shape.left - margin
        and box.bottom <= shape.top + margin
        and box.top >= shape.bottom - margin
    )


@inlined
def follow(worlds: Worlds, slot: int, index: int) -> None:
    """If the part's sweep has left its vicinity, move the vicinity and pair what is new in it."""
    part, near = part_in(worlds, slot, index), worlds.vicinities[slot, index]
    left, right = part.swept_left - SKIN, part.swept_right + SKIN
    bottom, top = part.swept_bottom - SKIN, part.swept_top + SKIN
    if near.left <= left and right <= near.right and near.bottom <= bottom and top <= near.top:
        return
    dx, dy = _LOOKAHEAD * (part.x - part.start_x), _LOOKAHEAD * (part.y - part.start_y)
    near.left, near.right = left - BOX_MARGIN + min(dx, 0), right + BOX_MARGIN + max(dx, 0)
    near.bottom, near.top = bottom - BOX_MARGIN + min(dy, 0), top + BOX_MARGIN + max(dy, 0)
    _add_pairs(near, worlds.pairs[slot, index], worlds.shapes[slot], worlds.shape_counts[slot])


@compiled
def _add_pairs(near: Any, pairs: Any, shapes: Any, count: int) -> None:
    old = near.count
    for number in range(first_reaching(shapes, count, near.left - _SHAPE_MARGIN), count):
        shape = shapes[number]
        if shape.left > near.right + _SHAPE_MARGIN:
            break
        is_new = within(near, shape, _SHAPE_MARGIN) and near.count < len(pairs)
        for i in range(old if is_new else 0):
            is_new &= pairs[i].shape != number
        if not is_new:
            continue
        at = near.count
        pairs[at].count, pairs[at].impacts, pairs[at].missed = 0, 0, False
        while at > old and shapes[pairs[at - 1].shape].rank > shape.rank:
            pairs[at].shape = pairs[at - 1].shape
            at -= 1
        pairs[at].shape = number
        near.count += 1


@inlined
def _note_change(near: Any, touched_before: bool, touches: bool) -> None:
    if touches != touched_before:
        near.touching = touches
        near.touched |= touches


@inlined
def renew_pair(worlds: Worlds, slot: int, index: int, pair: Any, pose: Pose) -> None:
    before = pair.count > 0
    shape = worlds.shapes[slot, pair.shape]
    find_manifold(pair, shape, worlds.outlines[index], pose, worlds.placed[0])
    _note_change(worlds.vicinities[slot, index], before, pair.count > 0)


@inlined
def renew_pairs(worlds: Worlds, slot: int, index: int) -> None:
    """At the start of a step: find which pairs touch, and drop those that have drifted apart."""
    part, near = part_in(worlds, slot, index), worlds.vicinities[slot, index]
    pairs = worlds.pairs[slot, index]
    for i in range(near.count - 1, -1, -1):
        pair = pairs[i]
        shape = worlds.shapes[slot, pair.shape]
        pair.impacts, pair.missed = 0, False
        if within(part, shape, 3 * SKIN):
            renew_pair(worlds, slot, index, pair, (part.x, part.y, part.cos, part.sin))
            continue
        _note_change(near, pair.count > 0, False)
        pair.count = 0
        if not within(near, shape, _SHAPE_MARGIN):
            near.count -= 1
            for later in range(i, near.count):
                pairs[later] = pairs[later + 1]


@inlined
def load_contact(record: Any, lane: int, pair: Any, warm: bool) -> None:
    c = narrow(record, lane)
    c.count, c.face_on_part = pair.count, pair.face_on_part
    c.face_nx, c.face_ny, c.face_x, c.face_y = pair.face_nx, pair.face_ny, pair.face_x, pair.face_y
    c.x1, c.y1, c.x2, c.y2 = pair.x[0], pair.y[0], pair.x[pair.count - 1], pair.y[pair.count - 1]
    if warm:
        c.push1, c.drag1, c.push2, c.drag2 = pair.push[0], pair.drag[0], pair.push[1], pair.drag[1]


@inlined
def clear_contact(record: Any, index: int) -> None:
    record.part = index
    c = wide(record)
    c.count = c.push1 = c.push2 = c.drag1 = c.drag2 = 0


@inlined
def load_contacts(worlds: Worlds, block: int, index: int, first: int) -> int:
    """Fill contacts from `first` on with the part's touching pairs. Returns where they end."""
    end = first
    for lane in range(WIDTH):
        slot, at = block * WIDTH + lane, first
        if not worlds.flags[0].active[lane]:
            continue
        for i in range(worlds.vicinities[slot, index].count - 1, -1, -1):
            pair = worlds.pairs[slot, index, i]
            if pair.count:
                if at == end:
                    clear_contact(worlds.contacts[at], index)
                    end += 1
                load_contact(worlds.contacts[at], lane, pair, True)
                narrow(worlds.contacts[at], lane).source = i
                at += 1
    return end


@inlined
def keep_impulses(worlds: Worlds, block: int, record: Any) -> None:
    """Copy a contact's impulses back to its pairs, for the next step to start from."""
    for lane in range(WIDTH):
        c = narrow(record, lane)
        if c.count:
            pair = worlds.pairs[block * WIDTH + lane, record.part, int(c.source)]
            pair.push[0], pair.drag[0] = c.push1, c.drag1
            if c.paired:
                pair.push[1], pair.drag[1] = c.push2, c.drag2

"""The broad and narrow phases: the terrain shapes that each part is near, and touches.

Pairs are visited newest first, as Box2D does. The order shows: it decides what a contact flag
reads when one contact begins and another ends in the same step.
"""

from typing import Any

from teachbench.environments.walker.lanes.advancement import separating_plane
from teachbench.environments.walker.lanes.manifold import Pose, find_manifold, place
from teachbench.environments.walker.lanes.records import BOX_MARGIN, SKIN, Worlds
from teachbench.environments.walker.scenery import first_reaching
from teachbench.environments.walker.terrain import GRASPABLE, SOLID
from teachbench.kernels.compiling import compiled, inlined
from teachbench.kernels.simd import WIDTH, narrow, wide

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
    skin = worlds.parts[0, index].skin
    left, right = part.swept_left - skin, part.swept_right + skin
    bottom, top = part.swept_bottom - skin, part.swept_top + skin
    if near.left <= left and right <= near.right and near.bottom <= bottom and top <= near.top:
        return
    dx, dy = _LOOKAHEAD * (part.x - part.start_x), _LOOKAHEAD * (part.y - part.start_y)
    near.left, near.right = left - BOX_MARGIN + min(dx, 0), right + BOX_MARGIN + max(dx, 0)
    near.bottom, near.top = bottom - BOX_MARGIN + min(dy, 0), top + BOX_MARGIN + max(dy, 0)
    felt = GRASPABLE if worlds.parts[0, index].is_hand else -1
    shapes, count = worlds.shapes[slot], worlds.shape_counts[slot]
    _add_pairs(near, worlds.pairs[slot, index], shapes, count, felt)


@compiled
def _add_pairs(near: Any, pairs: Any, shapes: Any, count: int, felt: int) -> None:
    old = near.count
    for number in range(first_reaching(shapes, count, near.left - _SHAPE_MARGIN), count):
        shape = shapes[number]
        if shape.left > near.right + _SHAPE_MARGIN:
            break
        if not shape.kind & felt or number == near.held:
            continue
        is_new = within(near, shape, _SHAPE_MARGIN) and near.count < len(pairs)
        for i in range(old if is_new else 0):
            is_new &= pairs[i].shape != number
        if not is_new:
            continue
        at = near.count
        pairs[at].count, pairs[at].impacts, pairs[at].missed = 0, 0, False
        pairs[at].overlaps, pairs[at].listed = False, 0
        while at > old and shapes[pairs[at - 1].shape].rank > shape.rank:
            pairs[at].shape = pairs[at - 1].shape
            at -= 1
        pairs[at].shape = number
        near.count += 1


@inlined
def renew_pair(worlds: Worlds, slot: int, index: int, pair: Any, pose: Pose) -> None:
    """Update the manifold and the contact flags of a solid part and a solid shape."""
    shape, near = worlds.shapes[slot, pair.shape], worlds.vicinities[slot, index]
    before = pair.count > 0
    find_manifold(pair, shape, worlds.outlines[index], pose, worlds.placed[0])
    if before != (pair.count > 0):
        near.touching = not before
        near.struck |= not shape.kind & worlds.harmless


@inlined
def _note_overlap(near: Any, pair: Any, overlaps: bool) -> None:
    if overlaps and not pair.overlaps:
        near.meetings += 1
        pair.listed = near.meetings
    elif pair.overlaps and not overlaps:
        pair.listed = 0
        near.touching = False  # A quirk of the original: leaving a creeper clears the flag too.
    pair.overlaps = overlaps


@inlined
def renew_pairs(worlds: Worlds, slot: int, index: int) -> None:
    """Find which of a part's pairs touch, and drop those that have drifted apart."""
    part, near = part_in(worlds, slot, index), worlds.vicinities[slot, index]
    pairs, record = worlds.pairs[slot, index], worlds.parts[0, index]
    outline, placed = worlds.outlines[index], worlds.placed[0]
    for i in range(near.count - 1, -1, -1):
        pair, pose = pairs[i], (part.x, part.y, part.cos, part.sin)
        shape = worlds.shapes[slot, pair.shape]
        pair.impacts, pair.missed = 0, False
        if pair.shape == near.held or not within(part, shape, record.skin + 2 * SKIN):
            near.touching &= pair.count == 0
            pair.count = 0
            _note_overlap(near, pair, False)
            if pair.shape == near.held or not within(near, shape, _SHAPE_MARGIN):
                near.count -= 1
                for later in range(i, near.count):
                    pairs[later] = pairs[later + 1]
        elif shape.kind & SOLID and not record.is_hand:
            renew_pair(worlds, slot, index, pair, pose)
        else:
            place(outline, pose, placed)
            distance, _ = separating_plane(shape, outline, placed)
            _note_overlap(near, pair, distance <= record.skin + SKIN)


@inlined
def load_contact(record: Any, lane: int, pair: Any, warm: bool) -> None:
    c = narrow(record, lane)
    c.count, c.face_on_part = pair.count, pair.face_on_part
    c.face_nx, c.face_ny, c.face_x, c.face_y = pair.face_nx, pair.face_ny, pair.face_x, pair.face_y
    c.x1, c.y1, c.x2, c.y2 = pair.x[0], pair.y[0], pair.x[pair.count - 1], pair.y[pair.count - 1]
    if warm:
        c.push1, c.drag1, c.push2, c.drag2 = pair.push[0], pair.drag[0], pair.push[1], pair.drag[1]


@inlined
def clear_contact(record: Any, block: int, index: int, rank: int) -> None:
    record.block, record.part, record.rank = block, index, rank
    c = wide(record)
    c.count = c.push1 = c.push2 = c.drag1 = c.drag2 = 0


@inlined
def load_contacts(worlds: Worlds, block: int, index: int, first: int) -> int:
    """Fill contacts from `first` on with the part's touching pairs. Returns where they end."""
    end = first
    for lane in range(WIDTH):
        slot, at = block * WIDTH + lane, first
        if not worlds.flags[block].active[lane]:
            continue
        for i in range(worlds.vicinities[slot, index].count - 1, -1, -1):
            pair = worlds.pairs[slot, index, i]
            if pair.count:
                if at == end:
                    clear_contact(worlds.contacts[at], block, index, at - first)
                    end += 1
                load_contact(worlds.contacts[at], lane, pair, True)
                narrow(worlds.contacts[at], lane).source = i
                at += 1
    return end


@inlined
def keep_impulses(worlds: Worlds, record: Any) -> None:
    """Copy a contact's impulses back to its pairs, for the next step to start from."""
    for lane in range(WIDTH):
        c = narrow(record, lane)
        if c.count:
            pair = worlds.pairs[record.block * WIDTH + lane, record.part, int(c.source)]
            pair.push[0], pair.drag[0] = c.push1, c.drag1
            if c.paired:
                pair.push[1], pair.drag[1] = c.push2, c.drag2

"""The engine's data, and the tolerances that it shares with Box2D."""

import math
from typing import Any, NamedTuple

import numpy as np

from teachbench.kernels.simd import lane_record

LINEAR_SLOP = 0.005
ANGULAR_SLOP = math.radians(2)
SKIN = 0.01  # Around every shape, so two shapes touch at twice this distance.
MAX_LINEAR_CORRECTION = 0.2
MAX_ANGULAR_CORRECTION = math.radians(8)
MAX_TRANSLATION = 2.0
MAX_ROTATION = math.pi / 2
BOX_MARGIN = 0.1

# One part of the body, in every lane of a block. Positions are those of the centre of mass.
PART = lane_record(
    """
    vx vy spin inv_mass inv_inertia x y angle cos sin
    start_x start_y start_angle start_cos start_sin start_time
    force_x force_y torque
    left right bottom top swept_left swept_right swept_bottom swept_top
    """,
    ("own_inv_mass", "f4"),  # `inv_mass` is this, or 0 in lanes that must stand still.
    ("own_inv_inertia", "f4"),
    ("origin_x", "f4"),  # The part's own origin, seen from its centre of mass.
    ("origin_y", "f4"),
    ("friction", "f4"),
    ("radius", "f4"),
    ("skin", "f4"),
    ("fatal", "?"),
    ("is_hand", "?"),
)

# One joint, in every lane of a block, between parts a (the parent) and b. A grip is a free hinge
# between a hand and the terrain, `engaged` only in the lanes where that hand holds on.
HINGE, WELD, GRIP = range(3)
JOINT = lane_record(
    """
    engaged anchor_ax anchor_ay anchor_bx anchor_by
    impulse_x impulse_y limit_impulse motor_impulse side
    motor_speed motor_most limit_least limit_most
    arm_ax arm_ay arm_bx arm_by axial_mass mass_xx mass_xy mass_yy
    limit_mass coupling_x coupling_y
    """,
    ("a", "i8"),
    ("b", "i8"),
    ("kind", "i8"),
    ("action", "i8"),  # The action that drives it, or -1.
    ("column", "i8"),  # Where its readings begin.
    *((name, "f4") for name in ("reference_angle", "lower", "upper", "speed", "torque")),
)

# The n-th touching pair of one part, in every lane of a block. Its points are numbered 1 and 2.
CONTACT = lane_record(
    """
    source count face_on_part face_nx face_ny face_x face_y x1 y1 x2 y2
    nx ny push1 push2 drag1 drag2
    lever1 lever2 drag_lever1 drag_lever2 drag_mass1 drag_mass2
    paired mass1 mass2 relief1 relief2 inverse11 inverse12 inverse22
    """,
    ("block", "u4"),
    ("part", "u4"),
    ("rank", "u4"),  # That n.
    ("any_paired", "?"),
)

# A part and a terrain shape that are near each other, in one lane. Where they touch, one of them
# offers a face, and the other up to two points. Each is stored in the frame of its owner.
PAIR = np.dtype(
    [
        *((name, "i4") for name in ("shape", "count", "impacts")),
        ("face_on_part", "?"),
        ("missed", "?"),
        ("overlaps", "?"),  # For pairs that exert no force.
        ("listed", "i4"),  # For a hand: when it met the shape, or 0 if it cannot grasp it now.
        *((name, "f4") for name in ("face_nx", "face_ny", "face_x", "face_y")),
        *((name, "f4", 2) for name in ("x", "y", "push", "drag")),
        ("feature", "i4", 2),
    ],
    align=True,
)

# What surrounds one part in one lane. Its pairs are those within the box, which has some slack.
VICINITY = np.dtype(
    [
        *((name, "f4") for name in ("left", "right", "bottom", "top")),
        ("count", "i4"),
        ("touching", "?"),
        ("struck", "?"),  # Whether it has ever touched anything that is not harmless.
        ("meetings", "i4"),  # For a hand: how many shapes it has met.
        ("held", "i4"),  # For a hand: the shape that it holds, or -1.
    ],
    align=True,
)


class Stragglers(NamedTuple):
    """Scratch space for the lanes that finish their position iterations in the spare block."""

    slots: Any  # [lane]: where each came from
    contacts: Any  # [rank × parts + part]
    ranks: Any  # [part]: how many of its contacts are in use
    turns: Any  # The order in which to solve those.
    group: Any  # The spare block's number alone.


class Worlds(NamedTuple):
    """All slots. Slot s is lane s % WIDTH of block s // WIDTH. One more block is spare."""

    harmless: int  # The property of shapes that a fatal part may touch.
    parts: Any  # [block, part]. One more, which never moves, stands for the terrain.
    joints: Any  # [block, joint], in the order of solving
    vicinities: Any  # [slot, part]
    pairs: Any  # [slot, part, pair], oldest first
    outlines: Any  # [part], about the centre of mass
    shapes: Any  # [slot, shape]
    shape_counts: Any  # [slot]
    group: Any  # Scratch: the blocks that are being solved together.
    contacts: Any  # Scratch, for those blocks.
    turns: Any  # Scratch: the order in which to solve those contacts.
    placed: Any  # Scratch: one outline, in the world's frame.
    flags: Any  # [block], scratch
    stragglers: Stragglers


FLAGS = lane_record("active unsettled violated struck")

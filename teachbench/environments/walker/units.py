"""The measures that every walker environment shares, in metres and seconds."""

PIXELS_PER_METRE = 30.0
TERRAIN_STEP = 14 / 30
GROUND_LEVEL = 10 / 3
START_PAD = 20 * TERRAIN_STEP
SPAWN_X = 10 * TERRAIN_STEP
TERRAIN_FRICTION = 2.5
GRASP_REACH = 0.06  # How far outside a shape's bounding box a hand can take hold of it.

GRAVITY = -10.0
TIME_STEP = 1 / 50
VELOCITY_ITERATIONS = 180
POSITION_ITERATIONS = 60

"""Box2D 2.3's rigid-body algorithm, with one environment in each lane of a vector.

Read it in this order: records (the data), step (one time step), then joints and contacts (the
constraints, solved in lanes), and pairs, manifold, impact and grips (geometry, lane by lane).
"""

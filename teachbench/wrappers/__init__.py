"""A teacher on the user's own environment and learner, outside the benchmark's loop."""

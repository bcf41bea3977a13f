"""Numerical models that teachers use: mixtures, neighbours and small networks."""

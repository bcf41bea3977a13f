"""Proximal Policy Optimization (Schulman et al., 2017).

`network` and `objective` define it in PyTorch. `gradients` holds the same network in NumPy, on
the same weights, which spares small networks the overhead of PyTorch operations.
"""

from teachbench.students.ppo.student import PPO

__all__ = ["PPO"]

"""Proximal Policy Optimization (Schulman et al., 2017).

`network` and `autograd` define it in PyTorch. On the CPU it runs as kernels, which are tested
against that definition, and PyTorch is loaded only for what they lack (`eager`).
"""

from teachbench.students.ppo.student import PPO

__all__ = ["PPO"]

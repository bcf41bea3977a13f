"""Soft Actor-Critic (Haarnoja et al., 2018)."""

from teachbench.students.sac.student import PAPER, SAC

__all__ = ["PAPER", "SAC"]

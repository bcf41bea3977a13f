"""Group Relative Policy Optimization (Shao et al., 2024; arXiv 2402.03300)."""

from teachbench.students.grpo.student import GRPO

__all__ = ["GRPO"]

"""Figures. Each takes results and Matplotlib axes, or makes its own axes, and returns the axes."""

from teachbench.analysis.figures.aggregates import (
    plot_aggregate,
    plot_performance_profile,
    plot_sample_efficiency,
)
from teachbench.analysis.figures.curriculum import (
    animate_curriculum,
    plot_curriculum,
    plot_task_space,
)
from teachbench.analysis.figures.curves import plot_curves
from teachbench.analysis.figures.diagnostics import plot_diagnostics, plot_step_shares
from teachbench.analysis.figures.inheritance import plot_inheritance, plot_priors
from teachbench.analysis.figures.mazes import plot_level_measure, plot_levels
from teachbench.analysis.figures.overall import plot_overall
from teachbench.analysis.figures.radar import plot_radar
from teachbench.analysis.figures.scores import plot_families, plot_leaderboard, plot_mastery

__all__ = [
    "animate_curriculum",
    "plot_aggregate",
    "plot_curriculum",
    "plot_curves",
    "plot_diagnostics",
    "plot_families",
    "plot_inheritance",
    "plot_leaderboard",
    "plot_level_measure",
    "plot_levels",
    "plot_mastery",
    "plot_overall",
    "plot_performance_profile",
    "plot_priors",
    "plot_radar",
    "plot_sample_efficiency",
    "plot_step_shares",
    "plot_task_space",
]

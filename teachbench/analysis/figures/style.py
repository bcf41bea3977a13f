"""The figures' colours and sizes. Lengths are in inches."""

import textwrap

from matplotlib import colormaps

WIDTH = 7.2
LETTER, LINE = 0.068, 0.14
"""The room that text takes."""
INK, FAINT, RULE = "#1f2933", "#66707c", "#d5dae0"
HEAT = colormaps["YlGnBu"].with_extremes(bad="#e9ebee")
MOST_OVERLAID = 6


def wrapped(text: str, inches: float) -> str:
    return textwrap.fill(text, max(4, int(inches / LETTER)))


def height_of(*texts: str) -> float:
    """Of the tallest."""
    return LINE * (1 + max(text.count("\n") for text in texts))

"""The figures' colours and sizes. Lengths are in inches."""

import textwrap

from matplotlib import colormaps

WIDTH = 7.2
"""The width of the sheet that panels are laid out on, which is then scaled to the page."""
PAGE_WIDTH, PAGE_HEIGHT = 6.75, 9.0
LETTER, LINE = 0.068, 0.14
"""The width of a letter and the height of a line."""
INK, FAINT, RULE = "#1f2933", "#66707c", "#d5dae0"
HEAT = colormaps["YlGnBu"].with_extremes(bad="#e9ebee")
MOST_OVERLAID = 6
MOST_COLOURS = 10
"""The most colours that can be told apart."""


def wrapped(text: str, inches: float) -> str:
    width = max(4, int(inches / LETTER))
    # A setting that is too long for a line breaks best at its equals sign.
    words = (word.replace("=", "= ") if len(word) > width else word for word in text.split(" "))
    return textwrap.fill(" ".join(words), width)


def height_of(*texts: str) -> float:
    """Return the height of the tallest text."""
    return LINE * (1 + max(text.count("\n") for text in texts))

"""Types of the settings that several teachers have, with their ranges and limits."""

from typing import Annotated

from teachbench.declare import Count, Limit, Range

Attempts = Annotated[Count, Limit(10_000)]
SeveralAttempts = Annotated[int, Range(2), Limit(10_000)]
Batch = Annotated[Count, Limit(10**6)]
"""A number of tasks that are held at once."""
Period = Annotated[Count, Limit(10**8)]
Stages = Annotated[Count, Limit(10_000)]
PositiveShare = Annotated[float, Range(0, 1, open_low=True)]
ShareBelowOne = Annotated[float, Range(0, 1, open_high=True)]

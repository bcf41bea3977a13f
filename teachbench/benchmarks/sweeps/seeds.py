"""Seeds as users write them: a count, or a list with ranges."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from teachbench.errors import require
from teachbench.settings import parse_count

MOST_RUNS = 100_000
_RANGE = re.compile(r"\s*(\w+)\s*[-–]\s*(\w+)\s*")


def check_size(count: int) -> None:
    require(
        count <= MOST_RUNS, f"this sweep has {count:,} runs or more; the limit is {MOST_RUNS:,}"
    )


def is_count(value: Any) -> bool:
    if isinstance(value, str):
        return "," not in value and not _RANGE.fullmatch(value)
    return not isinstance(value, Iterable)


def _span(item: Any) -> range:
    found = _RANGE.fullmatch(str(item))
    first, last = (parse_count(end, "a seed") for end in (found.groups() if found else [item] * 2))
    require(first >= 0, f"a seed must be 0 or more, not {first}")
    require(last < 2**63, f"a seed must be below 2^63, not {last}")
    require(first <= last, f"a range of seeds goes upward, as 100-104 does, not {item}")
    check_size(last + 1 - first)
    return range(first, last + 1)


def read_seeds(value: Any) -> Sequence[int]:
    """5 is seeds 0 to 4. "100,101", "100-104" and lists name the seeds themselves."""
    if is_count(value):
        count = parse_count(value, "seeds")
        require(count >= 1, f"seeds must be at least 1, not {count}")
        check_size(count)
        return range(count)
    seeds: dict[int, None] = {}
    for item in value.strip("[], ").split(",") if isinstance(value, str) else value:
        seeds |= dict.fromkeys(_span(item))
        check_size(len(seeds))
    require(seeds, "seeds is empty")
    return list(seeds)

import sys
from pathlib import Path

_READERS = {"status", "report", "replay", "verify", "evaluate", "resume"}

if __name__ == "__main__":
    # `python -m` puts the current folder first, and that may be one of results from anywhere.
    is_first = not sys.flags.safe_path and Path(sys.path[0]) == Path.cwd()
    if is_first and _READERS & {*sys.argv[1:2]} and Path.cwd() != Path(__file__).parents[1]:
        del sys.path[0]
    from teachbench.cli import main

    raise SystemExit(main())

import sys
from pathlib import Path

if __name__ == "__main__":
    # `python -m` puts the current folder first, and that may be one of results from anywhere.
    if not sys.flags.safe_path and Path(sys.path[0]) == Path.cwd() != Path(__file__).parents[1]:
        del sys.path[0]
    from teachbench.cli import main

    raise SystemExit(main())

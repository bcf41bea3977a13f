"""The command line. Nothing heavy is imported until a command needs it."""

import io
import os
import sys
from collections.abc import Sequence

from teachbench import plugins
from teachbench.cli.parser import make_parser
from teachbench.errors import InputError
from teachbench.registry import import_object

FAILED, BAD_INPUT, INTERRUPTED = 1, 2, 130


def main(arguments: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # For names that the locale lacks.
    try:
        parsed = make_parser().parse_args(arguments)
        status = import_object(f"teachbench.cli.{parsed.command}")(parsed)
        sys.stdout.flush()
    except KeyboardInterrupt:
        print("teachbench: stopped; the same command carries on from here", file=sys.stderr)
        return INTERRUPTED
    except BrokenPipeError:  # As in `teachbench list | head`.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return FAILED
    except Exception as error:
        is_input = isinstance(error, InputError) or plugins.users_line(error)
        if not (is_input or isinstance(error, OSError)):
            raise
        print(f"teachbench: {plugins.explain(error)}", file=sys.stderr)
        return BAD_INPUT if is_input else FAILED
    return status or 0

"""Every command and flag. Values stay text here, and are checked where they are used."""

import argparse
import re
from typing import Any, NoReturn

from teachbench.errors import InputError, match_name
from teachbench.version import __version__

_OWN_CODE = "a name from `teachbench list`, my_file.py:Class or module:Class"
_MANY: dict[str, Any] = {"nargs": "+", "action": "extend"}
_WORKERS = "runs at once (default: one per core, if memory allows)"
_KNOWLEDGE = "no, low or high (default: the least that will do)"
_WANDB = "also log the curves and configurations to Weights & Biases"
_RUN = "a finished run's folder, PACK/RUN, or a published one as SUITE/RUN"
_METRICS = "score (the default), mean_return, auc or measure.NAME"


class _Parser(argparse.ArgumentParser):
    """Reports a mistake in one line, with the nearest valid command or flag."""

    def __init__(self, **options: Any) -> None:
        super().__init__(allow_abbrev=False, **options)
        self.commands: dict[str, Any] = {}

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        self._words = args or []
        return super().parse_known_args(args, namespace)

    def parse_args(self, args: Any = None, namespace: Any = None) -> Any:
        parsed, rest = self.parse_known_args(args, namespace)
        if rest:
            self.commands[parsed.name].error(f"unexpected {' '.join(rest)}")
        return parsed

    def error(self, message: str) -> NoReturn:
        if found := re.search(r"invalid choice: '(.*?)'", message):
            meant = match_name("command", found[1], self.commands)
            raise InputError(f"unknown command {found[1]!r}; did you mean {meant}?")
        flags = [flag for action in self._actions for flag in action.option_strings]
        for flag in (word.partition("=")[0] for word in self._words if word.startswith("--")):
            if flag not in flags:
                raise InputError(
                    f"unknown flag {flag!r}; did you mean {match_name('flag', flag, flags)}?"
                )
        raise InputError(f"{message}; see `{self.prog} --help`")


def _add_settings(parser: argparse.ArgumentParser, example: str) -> None:
    parser.add_argument("--set", **_MANY, default=[], metavar="KEY=VALUE", help=example)


def _add_output(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--out", metavar="DIR", help="the results folder; repeating a command continues it")
    add("--workers", metavar="N", help=_WORKERS)
    add("--dry-run", action="store_true", help="show the runs and their time, and do nothing")
    add("--trust", action="store_true", help="unpickle checkpoints in DIR that you did not make")


def _add_shared(parser: argparse.ArgumentParser, validation: bool = True) -> None:
    add = parser.add_argument
    add("--steps", metavar="N", help="environment steps per run, such as 2M")
    add("--engine", metavar="E", help="what trains: lanes or box2d for walkers")
    _add_settings(parser, "a setting: teacher.KEY=VALUE, student.KEY=VALUE or profile.KEY=VALUE")
    add("--tier", metavar="T", help="smoke, laptop (the default) or paper")
    add("--profile-version", metavar="N", help="an earlier one's test, budget and student")
    add("--evaluations", metavar="N", help="how often the student is tested")
    if validation:
        add("--validation", action="store_true", default=None, help="test on the validation tasks")
    add("--equal", metavar="STEPS", help="total (the default: scouting counts) or trained")
    _add_output(parser)
    _add_supervision(parser)


def _add_supervision(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--checkpoint-every", metavar="SECONDS", help="default: 60, or more if saving is slow")
    add("--hang-after", metavar="SECONDS", help="fail a run that takes no step (default: 1800)")
    add(
        "--keep-state", metavar="MB", help="the most that a run keeps to be continued (default: 20)"
    )
    add("--tensorboard", action="store_true", help="also log the curves for TensorBoard")
    add("--wandb", action="store_true", help=_WANDB)


def _add_resume(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", metavar="DIR", help="a results folder, or one run's own")
    add("--trust", action="store_true", help="run the user's own code that DIR names or holds")
    add("--workers", metavar="N", help=_WORKERS)
    _add_supervision(parser)


def _add_run(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--profile", required=True, metavar="P", help="a name, or my_file.py:function")
    add("--teacher", required=True, metavar="T", help=_OWN_CODE)
    add("--student", metavar="S", help="default: ppo")
    add("--knowledge", metavar="K", help=_KNOWLEDGE)
    add("--seed", default="0", metavar="N", help="default: 0")
    _add_shared(parser)


def _add_verdict(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("The verdict").add_argument
    add("--against", metavar="T", help="the baseline: a teacher or a label (default: random)")
    add("--until-decided", action="store_true", help="add seeds where a comparison with it is open")
    add("--max-seeds", metavar="N", help="stop at this many (default: 30)")
    add("--small-gap", metavar="POINTS", help="or at a gap shown to be under this (default: 3)")


def _add_sweep(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("source", nargs="?", metavar="SUITE | FILE", help="a suite, or a TOML or YAML sweep file")
    add("--profiles", **_MANY, metavar="P", help="names, or my_file.py:function")
    add("--teachers", **_MANY, metavar="T", help=f"each {_OWN_CODE} (default: all)")
    add("--students", **_MANY, metavar="S", help="default: ppo")
    add("--knowledge", **_MANY, metavar="K", help="no, low, high (default: the least that will do)")
    add("--seeds", metavar="N", help="N for seeds 0 to N-1 (default: 5), or 100,101, or 100-104")
    add("--grid", **_MANY, default=[], metavar="KEY=A,B", help="a setting with several values")
    _add_shared(parser)
    add("--shard", metavar="I/N", help="do only the Ith of N parts, counting from 1")
    _add_verdict(parser)
    add = parser.add_argument_group("Slurm").add_argument
    add("--slurm", action="store_true", help="submit the runs as job arrays")
    add("--partition", metavar="NAME", help="where the jobs run")
    add("--time", metavar="LIMIT", help="per job, as Slurm writes it (default: 4:00:00)")
    add("--memory", metavar="SIZE", help="per job, such as 4G")
    add("--gpus", metavar="N", help="per job")
    add("--sbatch", **_MANY, metavar="OPTION", help="for sbatch, such as account=lab or exclusive")


def _add_rank(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("teachers", nargs="+", metavar="TEACHER", help=_OWN_CODE)
    suites = "core (the default), stumps, hard, parkour, maze, toy or meta"
    add("--suite", default="core", metavar="S", help=suites)
    add("--seeds", default="5", metavar="N", help="default: 5")
    add("--knowledge", metavar="K", help=_KNOWLEDGE)
    _add_settings(parser, "a setting: teacher.KEY=VALUE")
    _add_output(parser)
    add("--wandb", action="store_true", help=_WANDB)
    _add_verdict(parser)


def _add_tune(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    ranges = "teacher.KEY=LOW:HIGH, with :log or :int after it, or teacher.KEY=A,B,C"
    add("--profiles", **_MANY, required=True, metavar="P", help="names, or my_file.py:function")
    add("--teacher", required=True, metavar="T", help=_OWN_CODE)
    add("--space", **_MANY, required=True, metavar="KEY=RANGE", help=ranges)
    add("--trials", default="20", metavar="N", help="settings to try, in all (default: 20)")
    add("--seeds", default="2", metavar="N", help="per trial, from 10000 (default: 2), or 100-104")
    add("--metric", default="score", metavar="M", help=_METRICS)
    add("--batch", default="4", metavar="N", help="trials that run together (default: 4)")
    add("--students", **_MANY, metavar="S", help="default: ppo")
    add("--knowledge", metavar="K", help=_KNOWLEDGE)
    _add_shared(parser, validation=False)


def make_parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="teachbench", description="Benchmark automatic curriculum learning.")
    parser.add_argument("--version", action="version", version=f"teachbench {__version__}")
    commands = parser.add_subparsers(dest="name", required=True, metavar="COMMAND")

    def command(name: str, function: str, summary: str) -> argparse.ArgumentParser:
        made = parser.commands[name] = commands.add_parser(name, help=summary, description=summary)
        made.set_defaults(command=function)
        return made

    listing = command("list", "listing:show", "show teachers, students, profiles and suites")
    add = listing.add_mutually_exclusive_group().add_argument
    add("part", nargs="?", metavar="NAME", help="show this one's settings")
    add("--where", action="store_true", help="show which teacher runs in which environment")
    _add_run(command("run", "training:run", "train one student with one teacher"))
    _add_sweep(command("sweep", "training:sweep", "train every combination, in parallel"))
    _add_resume(command("resume", "training:resume", "finish a folder's runs as they were begun"))
    _add_rank(command("rank", "ranking:rank", "train a teacher, and rank it among the published"))
    _add_tune(command("tune", "tuning:tune", "search for a teacher's best settings"))
    evaluate = command("evaluate", "tools:evaluate", "play finished policies on other tasks")
    add = evaluate.add_mutually_exclusive_group(required=True).add_argument
    add("--test-set", metavar="FILE", help="a table of tasks, or a folder of mazes")
    add("--validation", action="store_true", help="each profile's validation tasks")
    add = evaluate.add_argument
    add("folder", metavar="DIR", help="a results folder, a pack or a published suite")
    add("--out", required=True, metavar="DIR2", help="the new results folder")
    add("--trust", action="store_true", help="run the profiles' or students' code that DIR names")
    add = command("status", "status:status", "show where the runs in a folder stand").add_argument
    add("folder", metavar="DIR", help="a results folder")
    add("--watch", action="store_true", help="show a live table until every run has ended")
    add = command("report", "tools:report", "write a report to explore in a browser").add_argument
    add("folder", metavar="DIR", help="a results folder, a pack, or a published suite such as core")
    add("--out", metavar="FILE", help="where to write it (default: DIR/report.html, or SUITE.html)")
    add("--baselines", action="store_true", help="set the published runs beside these")
    add("--against", default="random", metavar="T", help="the teacher or label to compare with")
    add("--metric", default="score", metavar="M", help=_METRICS)

    add = command("pack", "tools:pack", "keep finished runs in a few small files").add_argument
    add("folders", nargs="+", metavar="DIR", help="results folders or packs, which are only read")
    add("--out", required=True, metavar="PACK", help="the pack's folder; an existing pack grows")
    add("--policies", **_MANY, default=[], metavar="T", help="keep these teachers' first seed's")
    add("--lessons", action="store_true", help="keep alp-gmm's runs as a classroom for again")

    add = command("replay", "tools:replay", "make a video of a trained student").add_argument
    add("folder", metavar="RUN", help=_RUN)
    add("--task", help="height=1,spacing=3, or 1,3, or a file that holds a maze")
    add("--test-task", metavar="N", help="a task of the test set, counting from 0")
    add("--seed", default="0", metavar="N", help="fixes what is random in the task and policy")
    add("--trust", action="store_true", help="run the profile's or student's code that RUN names")
    add(
        "--out",
        metavar="FILE",
        help="a .gif or .mp4 (default: RUN/replay.gif, or ./RUN.gif if packed)",
    )

    add = command("verify", "verify:check_run", "repeat a finished run, and compare").add_argument
    add("folder", metavar="RUN", help=_RUN)
    add("--steps", metavar="N", help="repeat only the start, such as 300k (default: all)")
    add("--trust", action="store_true", help="run the user's own code that RUN names")

    check = command("check", "tools:check", "run the conformance checks on a teacher or student")
    check.add_argument("teacher", metavar="NAME", help=_OWN_CODE)
    check.add_argument("--student", action="store_true", help="NAME is a student, not a teacher")
    _add_settings(check, "one of its settings")

    add = command("ask", "ask:ask", "have a language model fill a table for a pool").add_argument
    add("topic", metavar="TOPIC", help="subgoals (for student.subgoals) or interest (for omni)")
    add("--pool", required=True, metavar="FILE", help="a pool of levels, or a table with groups")
    add("--model", required=True, metavar="M", help="a Hugging Face name or folder, or a server's")
    add("--address", metavar="URL", help="an OpenAI-compatible server (default: run M here)")
    add("--proxy", metavar="URL", help="an HTTP proxy through which to reach the server")
    add("--out", required=True, metavar="FILE", help="the new .csv table")

    add = command("speed", "tools:speed", "measure our speed beside the peers'").add_argument
    add("--seconds", default="3", metavar="S", help="CPU time per measurement (default: 3)")
    add("--only", nargs="+", metavar="NAME", help="only these comparisons")
    return parser


def read_pairs(items: list[str], flag: str) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for item in items:
        key, equals, value = (part.strip() for part in item.partition("="))
        if not (key and equals):
            raise InputError(f"{flag} takes KEY=VALUE, not {item!r}")
        if pairs.setdefault(key, value) != value:
            raise InputError(f"{flag} gives {key} twice; --grid KEY=A,B tries several values")
    return pairs

"""The command `list`."""

from argparse import Namespace

from teachbench.benchmarks.profiles.suites import SUITES
from teachbench.cli.printing import print_table
from teachbench.names import FAMILIES, FAMILY_OF, PROFILES, STUDENTS, TEACHERS
from teachbench.registry import Registry

_START = """Where to start
  Compare two teachers on the toy, in under a minute:
    teachbench sweep --profiles toy --teachers random alp-gmm --seeds 3 --out runs/first
    teachbench report runs/first
  Then try ascent or alp-gmm on walkers, and robust-plr or accel on mazes.
  `teachbench list NAME` shows the settings of a teacher, student or profile.
  `teachbench list --where` shows which teacher runs where."""


def show(parsed: Namespace) -> None:
    if parsed.part or parsed.where:
        from teachbench.cli import details

        return details.show_settings(parsed.part) if parsed.part else details.show_matrix()
    for family, title in FAMILIES.items():
        names = [name for name in TEACHERS.entries if FAMILY_OF[name] == family]
        _show_group(f"Teachers: {title}", TEACHERS, names)
    added = [name for name in TEACHERS.references if name not in TEACHERS.entries]
    _show_group("Teachers: From installed packages", TEACHERS, added)
    _show_group("Students", STUDENTS, list(STUDENTS.entries))
    for name, suite in SUITES.items():
        title = f"Profiles of the suite {name} (v{suite.version}): {suite.summary}"
        if name == "core":  # Its parts describe the profiles.
            print(f"{title}\n  {', '.join(suite.profiles)}\n")
        else:
            _show_group(title, PROFILES, list(suite.profiles))
    in_suites = {profile for suite in SUITES.values() for profile in suite.profiles}
    others = [name for name in PROFILES.entries if name not in in_suites]
    _show_group("Profiles of no suite", PROFILES, others)
    return print(_START)


def _show_group(title: str, registry: Registry, names: list[str]) -> None:
    if names:
        print(title)
        print_table([(name, registry.summary(name)) for name in names], "  ")
        print()

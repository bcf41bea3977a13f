"""The plan of a folder's unfinished runs, from what they stored and not from today's defaults."""

from collections import defaultdict
from pathlib import Path

from teachbench.benchmarks.config import RunConfig
from teachbench.benchmarks.parts import OWNERS
from teachbench.benchmarks.sweeps.options import Options
from teachbench.benchmarks.sweeps.plan import Plan
from teachbench.benchmarks.sweeps.trust import check_trust
from teachbench.benchmarks.training.stored import (
    as_it_ran,
    check_code,
    stored_config,
    stored_identity,
)
from teachbench.errors import InputError, require
from teachbench.storage import store


def _config(folder: Path, trust: bool) -> RunConfig:
    config = stored_config(folder)
    check_code(config, OWNERS, trust, "resuming")
    name = f"{store.stem(config.name)}_{stored_identity(folder)}"
    require(name == folder.name, f"its {store.RUN} is that of {name}")
    return as_it_ran(config, folder)


def plans_to_resume(root: Path, options: Options) -> tuple[list[Plan], dict[Path, str]]:
    """A plan for each classroom in `root` and then its own; and why any run cannot be resumed."""
    classrooms = sorted(root.glob(f"classroom_*/*/{store.RUN}"))
    folders = [*(path.parent for path in classrooms), *store.run_folders(root)]
    require(folders, f"there is no run in {str(root)!r}")
    runs, refused = defaultdict[Path, dict[str, RunConfig]](dict), {}

    def plan(place: Path, by_folder: dict[str, RunConfig]) -> Plan:
        configs = {config.name: config for config in by_folder.values()}.values()
        stored = {config.name: name for name, config in by_folder.items()}
        return Plan(sorted(configs, key=lambda config: config.seed), place, options, stored=stored)

    for folder in map(Path.resolve, folders):
        try:
            if not (folder / store.RESULT).is_file():
                config = _config(folder, options.trust)
                check_trust(plan(folder.parent, {folder.name: config}))
                runs[folder.parent][folder.name] = config
        except InputError as error:
            refused[folder] = str(error)
    return [plan(place, by_folder) for place, by_folder in runs.items()], refused

"""The plan of a folder's unfinished runs, from what they stored and not from today's defaults."""

from collections import defaultdict
from pathlib import Path

from teachbench.benchmarks.config import RunConfig
from teachbench.benchmarks.parts import OWNERS
from teachbench.benchmarks.sweeps.options import Options
from teachbench.benchmarks.sweeps.plan import Plan
from teachbench.benchmarks.sweeps.trust import check_trust
from teachbench.benchmarks.training.stored import as_it_ran, check_code, stored_config
from teachbench.errors import InputError, require
from teachbench.storage import store


def _config(folder: Path, trust: bool) -> RunConfig:
    config = stored_config(folder)
    check_code(config, OWNERS, trust, "resuming")
    config = as_it_ran(config, folder)
    require(config.name == folder.name, f"its {store.RUN} is that of {config.name}")
    return config


def plans_to_resume(root: Path, options: Options) -> tuple[list[Plan], dict[Path, str]]:
    """A plan for each classroom in `root` and then its own; and why any run cannot be resumed."""
    classrooms = sorted(root.glob(f"classroom_*/*/{store.RUN}"))
    folders = [*(path.parent for path in classrooms), *store.run_folders(root)]
    require(folders, f"there is no run in {str(root)!r}")
    runs, refused = defaultdict[Path, list[RunConfig]](list), {}
    for folder in map(Path.resolve, folders):
        try:
            if not (folder / store.RESULT).is_file():
                config = _config(folder, options.trust)
                check_trust(Plan([config], folder.parent, options))
                runs[folder.parent].append(config)
        except InputError as error:
            refused[folder] = str(error)
    by_seed = {place: sorted(runs[place], key=lambda config: config.seed) for place in runs}
    return [Plan(configs, place, options) for place, configs in by_seed.items()], refused

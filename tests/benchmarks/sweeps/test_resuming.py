"""`teachbench resume` takes each run's configuration from its folder."""

import json
from dataclasses import replace
from pathlib import Path

from benchmarks.support import PLUGINS, TINY_PPO, outcome, prefixed

from teachbench.benchmarks.training import saving
from teachbench.benchmarks.training.configure import configure
from teachbench.benchmarks.training.run import Run
from teachbench.storage import checkpoint, store


def interrupt(config, share):
    """The folder of a run that was killed at this share of its budget."""
    run, folder = Run(config), Path("out", config.name)
    run.write_to(folder)
    if share:
        run.train(share)
        parts = saving.capture(run, run.teacher) | run.writer.bookmark()
        checkpoint.write(folder / store.CHECKPOINT, {"run": config.name, "cpu_seconds": 1} | parts)
    return folder


def test_runs_of_every_version_end_as_unbroken_ones_do(command):
    small = {"steps": 3000, "evaluations": 2, "smoke": True}
    small["settings"] = prefixed("student", TINY_PPO | {"memory": 12}) | {"profile.max_steps": 9}
    configs = [configure("maze-keys", "plr", profile_version=each, **small) for each in (1, 2)]
    folders = [interrupt(configs[0], 0.5), interrupt(configs[1], 0.5)]
    configs.append(replace(configs[1], seed=1))
    folders.append(interrupt(configs[2], 0))
    assert command("resume out --keep-state 0")[:2] == (
        0,
        "3 runs finished; next: teachbench report out\n",
    )
    for config, folder in zip(configs, folders, strict=True):
        tables, weights, _ = outcome(Run(config).execute(Path("unbroken")))
        assert outcome(folder)[:2] == (tables, weights)
    assert all("resumed at step" in (folder / store.LOG).read_text() for folder in folders[:2])
    assert "finished already" in command("resume out")[1]


def test_a_run_that_cannot_be_resumed_is_named_and_holds_up_no_other(command):
    plain, damaged, renamed, own = (
        interrupt(configure("toy", teacher, steps=200, seed=seed), 0)
        for seed, teacher in enumerate(["random"] * 3 + [f"{PLUGINS}:Bandit"])
    )
    (damaged / store.RUN).write_text("{")
    renamed = renamed.rename("out/copy")
    status, _, errors = command("resume out")
    assert status == 2
    assert f"{damaged.name}: " in errors and "is damaged" in errors
    assert "copy: its run.json is that of toy_random" in errors
    assert f"{own.name}: resuming this run executes" in errors and "--trust" in errors
    finished = [path.parent for path in Path("out").glob(f"*/{store.RESULT}")]
    assert finished == [plain]
    assert command(f"resume {own} --trust")[0] == 0
    assert json.loads((own / store.RESULT).read_bytes())["steps"] == 200


def test_a_sweep_that_stopped_in_its_classroom_is_not_called_finished(command):
    interrupt(configure("toy", "alp-gmm", steps=200), 0)
    Path("sweep").mkdir()
    Path("out").rename("sweep/classroom_1_0")
    status, said, _ = command("resume sweep")
    assert status == 0 and "repeat the sweep's command" in said
    assert any(Path("sweep").glob(f"classroom_1_0/*/{store.RESULT}"))


def test_a_folder_without_runs_is_refused(command):
    assert command("resume nowhere")[::2] == (2, "teachbench: there is no run in 'nowhere'\n")

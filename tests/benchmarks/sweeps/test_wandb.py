"""Logging to Weights & Biases, in its offline mode, which contacts nothing."""

import json
import struct
import sys
from pathlib import Path

import pytest
from benchmarks.support import PLUGINS, outcomes, result

from teachbench.storage import store

RUN = f"run --profile toy --steps 600 --evaluations 3 --teacher {PLUGINS}"


@pytest.fixture(autouse=True)
def offline(monkeypatch, tmp_path):
    monkeypatch.setenv("WANDB_MODE", "offline")
    monkeypatch.setenv("WANDB_ERROR_REPORTING", "false")
    for name in ("CONFIG", "CACHE", "DATA"):
        monkeypatch.setenv(f"WANDB_{name}_DIR", str(tmp_path / "wandb-home"))
    pytest.importorskip("wandb")


def logged(folder):
    """Read the run's one log: a header, and then records that each follow their length."""
    from wandb.proto.wandb_internal_pb2 import Record

    (path,) = folder.glob("wandb/offline-run-*/*.wandb")
    data, records = path.read_bytes()[7:], {}
    while data:
        (length,) = struct.unpack_from("<H", data, 4)
        record, data = Record.FromString(data[7 : 7 + length]), data[7 + length :]
        kind = record.WhichOneof("record_type")
        records.setdefault(kind, []).append(getattr(record, kind))
    return records


def values(items):
    return {item.key or item.nested_key[0]: json.loads(item.value_json) for item in items}


def curve(records):
    return [(each.step.num, values(each.item)["mean_return"]) for each in records["history"]]


def test_it_gets_the_configuration_and_the_curve_and_changes_no_result(command):
    assert command(f"{RUN}:Bandit --set teacher.arms=4 --wandb --out out")[0] == 0
    (folder,) = store.run_folders(Path("out"))
    records = logged(folder)
    run = records["run"][0]
    assert (run.project, run.display_name) == ("teachbench", folder.name)
    assert values(run.config.update)["teacher_settings"]["arms"] == 4
    assert curve(records) == [(x["steps"], x["mean_return"]) for x in result(folder)["curve"]]
    command(f"{RUN}:Bandit --set teacher.arms=4 --out plain")  # It draws from global generators.
    assert outcomes(Path("out")) == outcomes(Path("plain"))


def test_a_failed_run_is_marked_and_its_retry_is_the_same_run_with_no_point_doubled(command):
    assert command(line := f"{RUN}:Faulty --checkpoint-every 0.001 --wandb --out out")[0] == 1
    (folder,) = store.run_folders(Path("out"))
    failed = logged(folder)
    Path("mended").touch()
    assert command(line)[0] == 0
    mended = logged(folder)
    assert [each["exit"][0].exit_code for each in (failed, mended)] == [1, 0]
    assert failed["run"][0].run_id == mended["run"][0].run_id
    assert [step for step, _ in curve(mended)] == [200, 400, 600]


def test_without_the_extra_it_says_what_to_install(command, monkeypatch):
    monkeypatch.setitem(sys.modules, "wandb", None)
    status, _, errors = command("rank riac --suite toy --wandb --out out")
    assert (status, errors.count("\n"), Path("out").exists()) == (2, 1, False)
    assert "pip install 'wandb" in errors

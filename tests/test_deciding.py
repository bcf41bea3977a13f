"""`--until-decided`, on made-up scores in place of training."""

import re
from collections import Counter

import numpy as np
import pytest

import teachbench as tb
from teachbench import api
from teachbench.benchmarks.training.run import describe
from teachbench.cli import ranking, training
from teachbench.storage import store

GAPS = {"riac": 30, "adr": -30, "alp-gmm": 0, "covar-gmm": 0}
SPREADS = {"covar-gmm": 15}
SWEEP = "sweep --profiles toy --teachers random riac adr alp-gmm covar-gmm --out out"


@pytest.fixture
def trained(monkeypatch, tmp_path):
    """Counts the runs that each teacher is given."""
    counts = Counter()

    def make_up(plan, _watch):
        for config in plan.unfinished().runs:
            counts[config.teacher] += 1
            (folder := plan.folder(config)).mkdir(parents=True)
            store.write_json(folder / store.RUN, describe(config))
            noise = SPREADS.get(config.teacher, 1) * np.sin(2.0 * config.seed)
            score = 50 + GAPS.get(config.teacher, 0) + noise
            point = {"steps": 1, "trained_steps": 1, "score": score, "mean_return": 0}
            result = point | {"training_engine_score": 0, "curve": [point] * config.evaluations}
            store.write_json(folder / store.RESULT, result)
        return {}

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(api, "carry_out", make_up)
    monkeypatch.setattr(training, "carry_out", make_up)
    monkeypatch.setattr(ranking, "report_runs", lambda *_: "")
    return counts


def test_seeds_go_only_where_a_comparison_is_open_and_it_says_why_it_stopped(trained):
    options = {"profiles": "toy", "teachers": ["random", *GAPS], "out": "out", "seeds": "100-104"}
    results = tb.sweep(**options, until_decided=True, max_seeds=20)
    table = results.decisions.set_index("label")
    outcomes = {"riac": "better", "adr": "worse", "alp-gmm": "small", "covar-gmm": "undecided"}
    assert table["outcome"].to_dict() == outcomes
    assert trained == {"random": 20, **table["seeds"]}
    assert trained["riac"] == trained["adr"] == 5 < trained["alp-gmm"] < trained["covar-gmm"] == 20
    assert set(results.filter(teacher="random").scores["seed"]) == set(range(100, 120))
    assert re.fullmatch(
        r"riac is better than random, by 30.0 points \[2.*\] on 1 challenge after 5 seeds.",
        results.verdict(),
    )
    assert results.verdict("alp-gmm").startswith("The gap is under 3 points: alp-gmm")
    assert re.match("Undecided: .* at the limit of 20 seeds", results.verdict("covar-gmm"))
    before = trained.total()
    again = tb.sweep(**options, until_decided=True, max_seeds=20)
    assert trained.total() == before and again.decisions.equals(results.decisions)


def test_the_command_ends_with_the_outcomes_and_no_test_of_fixed_size(trained, command):
    status, output, _ = command(f"{SWEEP} --until-decided --against ADR --max-seeds 7")
    assert status == 0 and "tested at 5, 7 seeds" in output and "Holm" not in output
    assert re.search(r"^riac +5 .* 60.0 \[.*\] +better at 5 seeds$", output, re.MULTILINE)
    assert "riac is better than adr" in output and f"{trained.total()} runs finished" in output


def test_the_table_says_why_each_comparison_stopped(trained, command):
    output = command(f"{SWEEP} --until-decided --max-seeds 14")[1]
    assert re.search(r"^alp-gmm .* small gap at 14 seeds$", output, re.MULTILINE)
    assert re.search(r"^covar-gmm .* undecided, stopped at 14 seeds$", output, re.MULTILINE)


def test_a_fixed_sweep_ends_with_a_verdict_against_any_of_its_teachers(trained, command):
    output = command(f"{SWEEP} --against riac --seeds 3")[1]
    assert re.search(r"rank +AUC +minus riac +p \(Holm\)", output)
    assert "is worse than riac, by" in output and set(trained.values()) == {3}


def test_a_challenge_outside_the_mean_gets_no_more_seeds(trained):
    teachers = ["random", "jump-start"]  # It needs a solver, which only mazes have.
    options = {"until_decided": True, "max_seeds": 7, "small_gap": 0}
    results = tb.sweep(profiles=["baseline", "maze"], teachers=teachers, out="out", **options)
    assert results.scores.groupby("profile")["seed"].nunique().to_dict() == {
        "baseline": 5,
        "maze": 7,
    }


@pytest.mark.parametrize(("suite", "against", "runs"), [("hard", "plr", 3), ("maze", "random", 1)])
def test_rank_trains_only_the_seeds_that_a_published_baseline_lacks(
    trained, command, monkeypatch, suite, against, runs
):
    monkeypatch.setitem(GAPS, "tscl", -25)
    monkeypatch.setitem(SPREADS, "tscl", 24)
    flags = f"--suite {suite} --against {against} --until-decided --max-seeds 7 --out out"
    status, output, errors = command(f"rank tscl {flags}")
    assert status == 0, errors
    published = tb.published(suite).filter(teacher=against).scores["seed"].nunique()
    assert trained == {"tscl": 7 * runs, against: (7 - published) * runs}
    assert re.search(f"tscl .* {against}.* by .* 7 seeds", output, re.MULTILINE)


def test_a_failed_run_stops_it(monkeypatch, tmp_path):
    monkeypatch.setattr(api, "carry_out", lambda *_: {tmp_path: "it broke"})
    with pytest.raises(RuntimeError, match="it broke"):
        tb.sweep("toy", teachers=["random", "riac"], until_decided=True, out=tmp_path)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--max-seeds 9", "--max-seeds needs --until-decided"),
        ("--against sfl", "the baseline sfl is not among the teachers"),
        ("--until-decided --against sfl", "the baseline sfl is not among the teachers"),
        ("--until-decided --seeds 2", "3 seeds or more"),
        ("--until-decided --max-seeds 4", "below the 5 to start with"),
        ("--until-decided --max-seeds many", "max_seeds"),
        ("--until-decided --max-seeds 1M", "the limit is"),
        ("--until-decided --small-gap -1", "0 points or more"),
        ("--until-decided --shard 1/2", "a shard cannot decide"),
        ("--until-decided --slurm", "takes no --slurm"),
    ],
)
def test_bad_input_is_refused_before_any_training(trained, command, flags, message):
    status, _, errors = command(f"{SWEEP} {flags}")
    assert status == 2 and message in errors and not trained


def test_a_baseline_alone_is_refused_before_any_training(trained):
    with pytest.raises(tb.InputError, match="a second teacher"):
        tb.sweep("toy", teachers="random", until_decided=True, out="out")
    with pytest.raises(tb.InputError, match="against needs until_decided"):
        tb.sweep("toy", against="riac", out="out")
    assert not trained

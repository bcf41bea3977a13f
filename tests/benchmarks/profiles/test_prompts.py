"""The arithmetic prompts, their pools, and GRPO's groups."""

from collections import Counter
from functools import reduce

import numpy as np
import pytest
import torch
from benchmarks.support import rows
from hypothesis import given
from hypothesis import strategies as st

import teachbench as tb
from teachbench import InputError
from teachbench.benchmarks.profiles import prompts
from teachbench.benchmarks.training.configure import configure
from teachbench.benchmarks.training.run import Run
from teachbench.environments.arithmetic import Arithmetic, read_prompt
from teachbench.rollout.collector import Collector
from teachbench.students.grpo.student import GRPO, advantages_of
from teachbench.tasks import Task

PROFILES = [prompts.out_of_reach, prompts.mostly_solved, prompts.subjects]


def student(**settings):
    batch = Arithmetic(1)
    return GRPO(batch.observation_space, batch.action_space, **settings)


def run_in(folder, teacher, steps, profile="prompts-mostly-solved"):
    settings = {"profile.validation": True}
    run = Run(configure(profile, teacher, steps=steps, evaluations=1, settings=settings))
    run.write_to(folder)
    return run


@pytest.mark.parametrize(
    ("prompt", "answer"), [("3 +4 *6 -5", [7, 2, 7]), ("2 -5 ^2 <4 >6", [7, 9, 4, 6])]
)
def test_only_the_whole_answer_earns_a_reward(prompt, answer):
    wrong = [[(x + (at == slip)) % 10 for at, x in enumerate(answer)] for slip in range(3)]
    batch = Arithmetic(4)
    batch.start(range(4), [Task(prompt)] * 4)
    outcomes = [batch.step(digits, np.ones(4, int)) for digits in np.array([answer, *wrong]).T]
    assert not any(each.terminated.any() or each.rewards.any() for each in outcomes[:-1])
    assert outcomes[-1].terminated.all()
    assert outcomes[-1].rewards.tolist() == [1, 0, 0, 0]


@given(st.integers(0, 9), st.lists(st.from_regex("[-+*][1-9]", fullmatch=True), max_size=7))
def test_the_last_digit_is_that_of_ordinary_arithmetic_from_the_left(first, more):
    operations = ["+1", *more]
    value = eval(reduce("({}{})".format, operations, first))
    assert read_prompt(f"{first} {' '.join(operations)}")[1][len(more)] == value % 10


@pytest.mark.parametrize("prompt", ["", "3", "+3 +4", "3 /4", "3" + " +1" * 9, 7])
def test_other_prompts_are_refused(prompt):
    with pytest.raises(InputError, match="a prompt is a digit and 1 to 8 operations"):
        read_prompt(prompt)


@pytest.mark.parametrize("make", PROFILES)
def test_no_prompt_is_in_two_sets_and_a_quarter_of_the_pool_is_like_the_test(make):
    profile, rng = make(), np.random.default_rng(0)
    test, validation = (
        {x.params for x in f()} for f in (profile.test_tasks, profile.validation_tasks)
    )
    trained = {*profile.space.items, *(profile.control_tasks(rng).params for _ in range(5000))}
    assert len(test) == len(validation) == 500
    assert not (test & validation or test & trained or validation & trained)
    signs = [Counter(prompt) for prompt in profile.space.items]
    like = [1 <= x["-"] + x["*"] <= 3 and not x.keys() & set("^<>") for x in signs]
    assert np.mean(like) == 0.25


def test_the_base_model_adds_and_guesses_at_a_new_operation():
    def solved(kind):
        rng = np.random.default_rng(0)
        tasks = [Task(prompts.draw_prompt(kind, rng)) for _ in range(500)]
        episodes = Collector(Arithmetic(100), 0.5).play(student().policy(rng, True), tasks, 1)
        return np.mean([episode.success for episode in episodes])

    assert solved(prompts.Kind("+", 0, 0)) > 0.95
    assert solved(prompts.Kind("-*", 1, 1)) == pytest.approx(0.1, abs=0.04)


def test_the_transformer_reads_nothing_after_its_place():
    network = student().network
    contexts = torch.tensor(np.random.default_rng(0).integers(1, 60, (1, 17))).repeat(3, 1)
    contexts[1, 11:] = contexts[2, 10] = 0
    same, later, own = network(contexts, torch.full((3,), 10), network.inputs())
    assert torch.allclose(same, later)
    assert not torch.allclose(same, own)


def test_advantages_are_standardised_within_each_group():
    advantages = advantages_of(np.array([[1.0, 0, 0, 0], [1, 1, 1, 1]]))
    assert advantages == pytest.approx(np.array([[1.5, -0.5, -0.5, -0.5], [0] * 4]), abs=1e-3)


def test_grpo_learns_new_operations_from_their_rewards(tmp_path):
    run = run_in(tmp_path, "adarft", 400_000, "prompts-out-of-reach")
    assert run.evaluator.test(None, Arithmetic(1)).returns.mean() < 0.1
    run.train()
    assert run.conclude()["score"] > 25


@pytest.mark.parametrize("is_kept", [True, False])
def test_every_token_is_paid_for_and_a_rejected_group_teaches_nothing(tmp_path, is_kept):
    run, heard = run_in(tmp_path, "random", 5000), []
    run.teacher.update_group = lambda task, rewards, lengths: heard.append(lengths) or is_kept
    before = run.student.get_policy()
    run.train()
    assert run.curriculum.steps == 5000
    assert all(len(lengths) == 8 and len(set(lengths)) == 1 for lengths in heard)
    assert 5000 - 256 * 8 < np.sum(heard) <= 5000
    assert run.curriculum.scouting_steps == (0 if is_kept else np.sum(heard))
    run.writer.flush()
    assert {row["role"] for row in rows(tmp_path)} == {"train" if is_kept else "probe"}
    after = run.student.get_policy()
    assert any((before[name] != after[name]).any() for name in before) == is_kept


def test_rejected_groups_are_replaced_before_an_update(tmp_path):
    run, heard = run_in(tmp_path, "random", 50_000), []
    run.teacher.update_group = lambda task, *_, **__: heard.append(task) or len(heard) % 4 == 0
    run.student.learn(run.curriculum)
    assert len(heard) == 4 * 32


def test_what_groups_cannot_serve_is_refused(tmp_path):
    with pytest.raises(InputError, match="only the student grpo fits prompts-subjects"):
        tb.run("prompts-subjects", "random", student="ppo", out=tmp_path)
    with pytest.raises(InputError, match="equal cannot be trained"):
        configure("prompts-subjects", "random", count_scouting=False)
    with pytest.raises(InputError, match="grpo fits only the profiles of the suite prompts"):
        configure("maze", "random", "grpo")
    with pytest.raises(InputError, match="needs a guide, which grpo cannot supply"):
        configure("prompts-subjects", "jump-start")
    with pytest.raises(InputError, match="n_envs must be a multiple of group_size"):
        student(n_envs=20)


def test_a_packed_run_is_verified_though_its_test_lies_outside_the_pool(command, tmp_path):
    tb.run("prompts-subjects", "dump", steps=5000, evaluations=1, out=tmp_path / "runs")
    assert command(f"pack {tmp_path}/runs --out {tmp_path}/pack")[0] == 0
    status, output, _ = command(f"verify {tmp_path}/pack/prompts-subjects_dump_grpo_seed0")
    assert status == 0
    assert "500 rows of evaluations.csv" in output


def test_a_malformed_prompt_in_a_pool_is_refused_before_anything_trains(command, tmp_path):
    (pool := tmp_path / "pool.csv").write_text("item\n3 +4\n2 *6 -1\nWhat is 2 + 2?\n")
    line = f"sweep --profiles prompts-subjects --teachers random --set profile.pool={pool}"
    status, _, errors = command(f"{line} --out {tmp_path / 'out'}")
    assert status == 2 and "not 'What is 2 + 2?'" in errors
    assert not (tmp_path / "out").exists()

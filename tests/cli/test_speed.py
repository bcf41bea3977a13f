"""`teachbench speed`. Tests of EnvPool and SBX skip without the `peers` extra."""

import itertools
import sys
from importlib.util import find_spec
from types import SimpleNamespace

import gymnasium
import numpy as np
import pytest

from teachbench.cli.speed import learners, stepping, training

MAZES = "speed --seconds 0.001 --only mazes"
WEIGHTS = 2 * (25 * 64 + 65 * 64) + 65 * 4 + 65 + 4
"""Two 64-64 networks on 24 inputs, their heads, and the actions' deviations."""


def needs(*modules):
    return pytest.mark.skipif(not all(map(find_spec, modules)), reason="needs the peers extra")


def hide(monkeypatch, *modules):
    for module in modules:
        monkeypatch.setitem(sys.modules, module, None)


def test_it_prints_a_row_for_the_peer_and_for_each_of_ours(command, monkeypatch):
    hide(monkeypatch, "envpool")
    status, output, _ = command(MAZES)
    _, peer, *ours, _, missing = output.splitlines()
    assert status == 0 and "Farama" in peer and peer.endswith(" 1.0×")
    assert [row.split(",")[0].strip() for row in ours] == ["teachbench"] * 3
    assert missing == 'Not installed, so left out: EnvPool. Run: pip install "teachbench[peers]"'


def test_without_the_first_peer_there_are_no_ratios(command, monkeypatch):
    hide(monkeypatch, "envpool", "minigrid", "sbx")
    status, output, _ = command(MAZES)
    assert status == 0 and output.count("  teachbench, ") == 3
    assert "×" not in output and "ratio" not in output
    assert "left out: EnvPool, minigrid. " in output


def test_it_says_which_of_our_rows_a_peer_beats(command, monkeypatch):
    rates = {"First": 10, "Best": 30, "teachbench, slow": 20, "teachbench, fast": 40}
    monkeypatch.setattr(stepping, "parkour_stepping", lambda seconds: rates)
    *table, verdict = command("speed --only parkour")[1].strip().splitlines()
    assert [row.split()[-1] for row in table] == ["ratio", "1.0×", "3.0×", "2.0×", "4.0×"]
    assert verdict == '  "Best" beats "teachbench, slow": 1.50× as fast.'


def test_the_first_rollout_counts_neither_as_time_nor_as_steps(monkeypatch):
    costs, spent = itertools.chain([100], itertools.repeat(2)), []
    monkeypatch.setattr(training, "time", SimpleNamespace(process_time=lambda: sum(spent)))

    def train():
        spent.append(next(costs))
        return 10 * len(spent)

    assert training._rates({"only": train}, seconds=5) == {"only": 5}


@needs("envpool")
def test_envpools_room_shows_what_faramas_does():
    step = stepping._empty_room()
    env = gymnasium.make("minigrid:MiniGrid-Empty-16x16-v0", size=15, agent_view_size=5)
    env.reset(seed=0)
    for count, action in enumerate(np.random.default_rng(0).integers(7, size=250), start=1):
        seen, _, _, truncated, _ = step(np.full(stepping._POOL_SIZE, action))
        np.testing.assert_array_equal(seen["image"][0], env.step(action)[0]["image"])
        assert truncated[0] == (count == 250)


@needs("envpool")
def test_a_pool_starts_the_next_episode_in_the_step_that_ends_one():
    envs = learners.envpool_walkers(2, max_episode_steps=20)
    first = envs.reset()
    for count in range(1, 41):
        observations, _, dones, infos = envs.step(np.ones((2, 4), np.float32))
        assert dones.tolist() == [count % 20 == 0] * 2
    np.testing.assert_allclose(observations, first, atol=0.1)
    assert infos[0]["TimeLimit.truncated"]
    assert not np.allclose(infos[0]["terminal_observation"], first[0], atol=0.1)


@needs("envpool")
def test_stable_baselines3_does_the_work_of_equal_settings():
    model = learners.sb3_ppo(learners.envpool_walkers(256))
    assert training._peer(model)() == 8192
    assert sum(weights.numel() for weights in model.policy.parameters()) == WEIGHTS
    assert {int(state["step"]) for state in model.policy.optimizer.state.values()} == {40}


@needs("envpool", "sbx")
def test_sbx_does_the_same_work_and_compiles_nothing_after_its_first_rollout(caplog):
    import jax

    # The first time-outs fall in the second rollout.
    model = learners.sbx_ppo(learners.envpool_walkers(256, max_episode_steps=40))
    train = training._peer(model)
    with jax.log_compiles():
        assert train() == 8192
        assert "Compiling" in caplog.text
        caplog.clear()
        assert train() == 2 * 8192
        assert "Compiling" not in caplog.text
    states = model.policy.actor_state, model.policy.vf_state
    assert sum(leaf.size for state in states for leaf in jax.tree.leaves(state.params)) == WEIGHTS
    assert [int(state.step) for state in states] == [2 * 40] * 2
    assert model.policy.activation_fn is jax.nn.tanh

"""The optimal return in mazes, and the score that is made of it."""

import warnings

import numpy as np
import pytest
from benchmarks.runs import small_run

import teachbench as tb
from teachbench.benchmarks.profiles.hard_mazes import maze_60, maze_keys
from teachbench.benchmarks.profiles.maze import maze
from teachbench.benchmarks.training.configure import configure
from teachbench.benchmarks.training.pairing import Refusal
from teachbench.environments.maze import levels, routes
from teachbench.environments.maze.batch import Mazes
from teachbench.environments.maze.optimum import fewest_actions
from teachbench.environments.maze.spaces import MazeSpace
from teachbench.rollout.collector import Collector
from teachbench.state import export, restore

EXACT = {"score": "exact-regret"}
LEFT, RIGHT, FORWARD = range(3)


def played(text, actions):
    """The actions, and then turns on the spot."""
    script, task = iter(actions), MazeSpace().task(text)
    player = Collector(Mazes(1), 0)
    return player.play(lambda *_: np.array([next(script, LEFT)]), [task], 1)[0]


def score_of(*visit):
    known = maze().knowledge
    teacher = tb.make_teacher("plr", MazeSpace(), knowledge=known, attempts=len(visit), **EXACT)
    for episode in visit:
        teacher.update(episode)
    assert len(teacher.replay.buffer) == 1
    return pytest.approx(teacher.replay.buffer.scores[0], abs=1e-8)


def test_regret_is_what_a_visit_falls_short_of_optimal_play():
    level, best = ">../..G", (1 - 0.9 * 4 / 250) * 0.99**3
    optimal, failure = played(level, [FORWARD, FORWARD, RIGHT, FORWARD]), played(level, [])
    assert score_of(optimal) == 0
    assert score_of(played(">#G", [])) == 0
    assert score_of(failure) == best
    assert score_of(optimal, failure) == best / 2


def searched(grid):
    """The fewest actions, by trying each one in each state of the environment itself."""
    batch, once = Mazes(1), np.ones(1, int)
    batch.start([0], [levels.as_task(grid)])
    queue, seen = [(0, batch.get_state())], set()
    for depth, state in queue:
        for action in (0, 1, 2, 3, 5):
            batch.set_state(state)
            outcome = batch.step(np.array([action]), once)
            if outcome.rewards[0]:
                return depth + 1
            scene, holding = batch.engine.scene(0)
            if not outcome.terminated[0] and (key := (scene.tobytes(), holding)) not in seen:
                seen.add(key)
                queue.append((depth + 1, batch.get_state()))
    return None


def test_the_fewest_actions_are_those_of_a_search_in_the_environment():
    rng, found, quicker = np.random.default_rng(0), [], 0
    for _ in range(60):
        cells = rng.permutation([*"GKDD##L....", rng.choice([*">v<^"])]).reshape(3, 4)
        grid = levels.from_text("/".join(map("".join, cells)))
        found.append(fewest_actions(grid))
        assert found[-1] == searched(grid), levels.to_text(grid)
        quicker += (found[-1] or 99) < len(routes.solution(grid))
    assert None in found and len(set(found)) > 8 and quicker


def test_the_optimum_follows_the_step_limit_and_a_later_start():
    task = MazeSpace().task(">...G")
    assert maze(max_steps=3).optimal_return(task) == 0
    assert maze(max_steps=4).optimal_return(task) == pytest.approx(0.1 * 0.99**3)
    halfway = tb.Task(task.params, start=0.5)
    assert maze(max_steps=4).optimal_return(halfway) == pytest.approx(0.55 * 0.99)


@pytest.mark.parametrize("kind", ["space", "box"])
@pytest.mark.parametrize(
    "profile", [maze(), maze_60(), maze_keys(max_steps=24)], ids=["maze", "maze-60", "maze-keys"]
)
def test_a_profiles_solver_meets_its_optimum_exactly_or_falls_short(profile, kind):
    """The solver saves moves and not turns. It plays with the profile's own actions and limit."""
    rng, player, regrets = np.random.default_rng(0), Collector(profile.make_batch(1, None), 0), []
    for _ in range(60):
        task = getattr(profile, kind).sample(rng)
        script = iter(profile.solver(task))
        episode = player.play(lambda *_, s=script: np.array([next(s, LEFT)]), [task], 1)[0]
        regret = profile.optimal_return(task) - episode.discounted_return
        assert regret >= 0
        if episode.success:
            regrets.append(regret)
    assert regrets.count(0) > 10


def test_the_optimum_of_maze_keys_counts_the_key_and_the_door_within_its_limit():
    task = MazeSpace().task(">KDG")  # Pick up, forward, toggle, forward, forward.
    assert maze_keys().optimal_return(task) == pytest.approx((1 - 0.9 * 5 / 64) * 0.99**4)
    assert maze_keys(max_steps=4).optimal_return(task) == 0


def test_only_a_teacher_that_asks_at_high_knowledge_is_told_the_optimum():
    exact = {"teacher.score": "exact-regret"}
    assert configure("maze", "accel", settings=exact).shown_knowledge() == "high (privileged)"
    assert configure("maze", "accel", knowledge="high").shown_knowledge() == "high (privileged)"
    assert small_run("maze", "accel", 99, knowledge="high").teacher.knowledge.optimal_return is None
    with pytest.raises(Refusal, match="needs optimal_return, so knowledge high"):
        configure("maze", "plr", knowledge="low", settings=exact)
    with pytest.raises(Refusal, match="needs optimal_return, which this profile does not have"):
        configure("baseline", "plr", settings=exact)
    with pytest.raises(Refusal, match="action_repeat=1"):
        configure("maze", "plr", settings=exact | {"student.action_repeat": 2})


def test_outside_a_run_what_is_missing_is_named():
    episode = tb.Episode(task=MazeSpace().task(">G"), total_reward=1, length=1)
    for known, cause in (None, "optimal_return="), (maze().knowledge, "discounted_return"):
        with pytest.raises(tb.InputError, match=cause):
            tb.make_teacher("plr", MazeSpace(), knowledge=known, **EXACT).update(episode)


def test_a_run_that_is_told_the_optimum_is_privileged(tmp_path):
    small_run("maze", "robust-plr", 600, teacher_settings=EXACT).execute(tmp_path)
    small_run("maze", "random", 600).execute(tmp_path)
    with warnings.catch_warnings(action="ignore"):  # They are smoke runs.
        assert list(tb.load(tmp_path).scores["privileged"]) == [False, True]


def test_knowledge_that_was_stored_without_an_optimum_still_opens():
    stored = export(known := tb.Knowledge(success_threshold=1))
    stored["state"].remove(["optimal_return", None])
    assert restore(stored) == known

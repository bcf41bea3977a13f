"""The behaviour of DEGen and IBC, and the capabilities that they need."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
import torch
from benchmarks.runs import small_run, writing

import teachbench as tb
from teachbench.benchmarks.training.configure import configure
from teachbench.benchmarks.training.pairing import Refusal
from teachbench.environments.maze import levels
from teachbench.environments.maze.batch import Mazes
from teachbench.environments.maze.drafts import Drafts
from teachbench.environments.maze.keys import KeySpace
from teachbench.environments.maze.spaces import MazeSpace
from teachbench.interfaces import CELL_KINDS, UNDECIDED, Sight
from teachbench.rollout.collector import Collector
from teachbench.teachers.common.regret import live_designer
from teachbench.teachers.common.regret.live_designer import LiveDesigner

SPACE, KNOWN = MazeSpace(side=7, walls=8), tb.Knowledge(success_threshold=0)


def wander(rng, actions=3):
    return lambda seen, starts: rng.choice([2, *range(actions)], len(seen))


def at_random(rng):
    def design(sight):
        masks = sight.views == UNDECIDED, sight.allowed * [3, 1.3, 1.6, 1.5, 1.5]
        return tuple((rng.random(mask.shape) * mask).argmax(axis=1) for mask in masks)

    return design


def place_of(task, code):
    return tuple(np.argwhere(code == task.params.T)[0])


@pytest.mark.parametrize(
    ("space", "options"),
    [
        (MazeSpace(side=2), {}),
        (MazeSpace(side=7), {"view": 7, "see_through": False}),
        (KeySpace(7, 0, 0, 0, 1), {"actions": 5}),
    ],
)
def test_a_finished_draft_gives_the_very_episodes_in_which_it_was_designed(space, options):
    rng, batch = np.random.default_rng(0), Mazes(1, max_steps=40, **options)
    drafts = Drafts(12, batch, space, at_random(rng), rng)
    collector = Collector(drafts, 0, needs=["trajectories"])
    episodes = drafts.play(collector, wander(rng, batch.action_space.n), 60)
    tasks = [drafts.finished(slot) for slot in range(12)]
    assert sum(each.length for each in episodes) == 12 * 60
    assert all(map(space.contains, tasks)) and any(each.success for each in episodes)
    assert any(levels.LOCKED in task.params for task in tasks) == isinstance(space, KeySpace)
    once = levels.GOAL, levels.KEY, levels.LOCKED
    assert max((task.params == code).sum() for task in tasks for code in once) == 1
    for episode in episodes:
        batch.start([0], [tasks[episode.task.params]])
        seen, total = [batch.observations[0].copy()], 0
        for action in episode.actions:
            total += batch.step(action[None], np.ones(1, int)).rewards[0]
            seen.append(batch.observations[0].copy())
        assert np.array_equal(seen, episode.observations) and total == episode.total_reward


def test_only_cells_in_view_are_decided_and_only_once():
    rng = np.random.default_rng(0)
    drafts = Drafts(20, Mazes(1), MazeSpace(), at_random(rng), rng)
    drafts.play(Collector(drafts, 0), lambda seen, starts: np.full(20, 6), 3)
    assert (169 - drafts.undecided.sum(axis=1)).max() == 25
    own_cell = np.full(1, 14), np.zeros(1, int)
    drafts = Drafts(1, Mazes(1), MazeSpace(), lambda sight: own_cell, rng)
    with pytest.raises(tb.InputError, match="an undecided cell"):
        drafts.play(Collector(drafts, 0), wander(rng), 1)


class Fearful:
    """Services with a student whose value falls at each step with a wall in view, or with floor."""

    steps = 0

    def __init__(self, feared, succeeds=True):
        self.feared, self.succeeds, self.rng = feared, succeeds, np.random.default_rng(0)

    def critic(self, observations):
        return np.zeros(len(observations))

    def probe_drafts(self, count, steps, design):
        drafts = Drafts(count, Mazes(1, view=3), MazeSpace(side=3), design, self.rng)
        collector = Collector(drafts, 0, needs=["trajectories"])
        episodes = drafts.play(collector, lambda seen, starts: np.ones(count, int), steps)
        self.steps += count * steps
        return [[self.appraised(each, drafts.finished(each.task.params))] for each in episodes]

    def appraised(self, episode, task):
        losses = (episode.observations[:-1, :-1:3] == levels.ENCODING[self.feared, 0]).mean(axis=1)
        known = {"values": np.zeros(len(losses) + 1), "gamma": 1.0, "gae_lambda": 0.0}
        estimates = tb.Estimates(rewards=-losses, **known)
        return replace(episode, task=task, estimates=estimates, success=self.succeeds)


def walls_after_training(name, services, rounds):
    settings = {"batch": 32, "level_steps": 4, "learning_rate": 5e-3, "epochs": 2}
    settings = settings if name == "degen" else {}
    teacher = tb.make_teacher(name, MazeSpace(side=3, walls=5), knowledge=KNOWN, **settings)
    teacher.services = services
    for _ in range(rounds):
        services.steps += 1000
        teacher.sample()
    return np.mean([levels.count_walls(teacher.sample().params) for _ in range(100)])


@pytest.mark.parametrize(("name", "does"), [("degen", True), ("random", False)])
def test_degen_builds_what_the_student_regrets_but_only_on_solved_levels(name, does):
    def gap(succeeds, rounds):
        students = Fearful(levels.WALL, succeeds), Fearful(levels.FLOOR, succeeds)
        return np.subtract(*(walls_after_training(name, each, rounds) for each in students))

    assert (gap(succeeds=True, rounds=8) > 3) == does
    assert gap(succeeds=False, rounds=2) == 0


def test_a_steps_regret_goes_to_the_tick_before_it(monkeypatch):
    designer, found = LiveDesigner("small", 0), []
    designer.begin(2)
    for slots, kind in (
        ([0, 1], UNDECIDED),
        ([1], UNDECIDED),
        ([0, 1], 0),
        ([0], UNDECIDED),
        ([0, 1], 0),
    ):
        shape = len(slots), len(CELL_KINDS)
        views, status = np.full((len(slots), 25), kind), np.zeros((len(slots), 11))
        designer.tick(Sight(np.array(slots), views, np.ones(shape, bool), status), status[:, 0])
    monkeypatch.setattr(live_designer, "_advantages", lambda r, *_: found.append(r) or r)
    designer.learn(np.array([[1, 2], [3, 4]]), gamma=1, rate=0, entropy=0, epochs=0)
    assert found[0].tolist() == [[1, 0, 2, 0], [0, 3, 4, 0]]


@pytest.mark.parametrize("size", ["small", "paper"])
def test_the_designer_learns_from_the_memory_with_which_it_acted(size):
    designer, rng = LiveDesigner(size, 0), np.random.default_rng(0)
    designer.begin(3)
    space, zeros = KeySpace(7, 0, 0, 0, 1), np.zeros(3)
    drafts = Drafts(3, Mazes(1), space, lambda sight: designer.tick(sight, zeros[sight.slots]), rng)
    drafts.play(Collector(drafts, 0), wander(rng), 6)
    features = designer.network(*designer._rollout()[:2])
    assert torch.allclose(features[range(3), designer.clocks - 1], designer.memory[0], atol=1e-5)


def test_degen_trains_on_its_designs_and_counts_the_designing_as_scouting(tmp_path):
    settings = {"batch": 4, "level_steps": 25, "design_share": 0.25}
    run, played = writing(small_run("maze-keys", "degen", 2000, "ppo", settings), tmp_path), []
    run.services._on_episode = lambda role, episode: played.append(episode)
    run.train()
    assert sum(each.length for each in played) == run.curriculum.scouting_steps == 500
    assert {*run.curriculum.player.tasks.values()} <= {each.task for each in played}


def test_a_designer_for_another_view_is_restored():
    used, fresh = LiveDesigner("small", 0), LiveDesigner("small", 0)
    used._build(7)
    fresh.set_state(used.get_state())
    assert all(map(torch.equal, used.network.parameters(), fresh.network.parameters(), strict=True))


def one_after_another(name, count, succeeds=None, space=SPACE, **settings):
    """Return a wanderer's episodes in one slot. `succeeds` overrides their verdicts."""
    teacher = tb.make_teacher(name, space, 1, knowledge=KNOWN, **settings)
    collector = Collector(Mazes(1, max_steps=30, actions=5), 0, needs=["cells"])
    policy, episodes = wander(np.random.default_rng(0), 5), []
    for _ in range(count):
        episodes += collector.play(policy, [teacher.sample()], 1)
        teacher.update(
            episodes[-1] if succeeds is None else replace(episodes[-1], success=succeeds)
        )
    return episodes


@pytest.mark.parametrize("space", [SPACE, KeySpace(5, 0, 6, 2, 1)])
@pytest.mark.parametrize(("name", "does"), [("ibc", True), ("random", False)])
def test_ibc_starts_where_it_ended_and_aims_at_visited_cells(name, does, space):
    episodes = one_after_another(name, 40, space=space)
    visited, goes_on, was_visited = set(), [], []
    for last, episode in pairwise(episodes):
        visited |= {(x, y) for x, y, _ in last.cells}
        goes_on.append(levels.find_agent(episode.task.params) == tuple(last.cells[-1]))
        was_visited.append(place_of(episode.task, levels.GOAL) in visited)
    assert all(goes_on) == all(was_visited) == does


@pytest.mark.parametrize(
    ("succeeds", "returns"), [(True, [False] * 12), (False, [False, True] * 6)]
)
def test_ibc_returns_only_after_a_failure(succeeds, returns):
    episodes = one_after_another("ibc", 12, succeeds)
    assert [each.task.tag.is_return for each in episodes] == returns


def test_a_new_layout_follows_each_block():
    episodes = one_after_another("ibc", 9, block=3)
    layouts = [(each.task.params == levels.WALL).tobytes() for each in episodes]
    assert [layouts.index(each) for each in layouts] == [0, 0, 0, 3, 3, 3, 6, 6, 6]


def test_ibc_keeps_only_the_latest_trajectories():
    last = one_after_another("ibc", 9, trajectories=5)[-1]
    assert {*last.task.tag.arrivals[:, 0]} == {3, 4, 5, 6, 7}


def test_a_student_that_never_left_its_cell_gets_a_new_layout():
    teacher = tb.make_teacher("ibc", SPACE, knowledge=KNOWN)
    task = teacher.sample()
    cells = np.array([levels.find_agent(task.params)] * 2)
    teacher.update(tb.Episode(task=task, total_reward=0, length=1, cells=cells))
    assert teacher.sample().tag.episodes == 0


def test_a_match_weighs_starts_distance_and_delay_and_shares_no_trajectory():
    match = tb.make_teacher("ibc", SPACE)._match

    def goals(starts, ends, *walks):
        rows = [(number, *cell) for number, walk in enumerate(walks) for cell in walk]
        return match(np.array(starts), np.array(ends), np.array(rows)).tolist()

    near, far = [(1, 1, 0), (4, 1, 3)], [(1, 3, 0), (9, 1, 9)]
    assert goals([(1, 1)], [(9, 1)], near, far) == [[4, 1]]  # 5 cells short, against 3 × 2 aside.
    assert goals([(1, 2)], [(9, 1)], near, far) == [[9, 1]]
    assert goals([(1, 1), (1, 2)], [(4, 1), (4, 1)], near, far) == [[4, 1], [1, 3]]
    assert goals([(1, 1)], [(9, 1)], [(1, 1, 0), (8, 1, 7), (9, 1, 200)]) == [[8, 1]]


def test_a_return_episode_heads_for_the_target_start():
    teacher = tb.make_teacher("ibc", MazeSpace(side=7, walls=0), knowledge=KNOWN, targets=1)
    task = teacher.sample()
    (start,), (goal,) = task.tag.targets
    cells = np.array([[*start, 0], [*goal, 0]])
    teacher.update(tb.Episode(task=task, total_reward=0, length=1, cells=cells))
    assert place_of(teacher.sample(), levels.GOAL) == tuple(start)


def test_a_door_that_was_passed_does_not_shut_the_student_out():
    task, walk = SPACE.task(">.D.G/K...."), np.array([[1, 1, 0], [2, 1, 0], [3, 1, 0], [4, 1, 2]])
    assert SPACE.moved(task, walk[:2], (1, 1)) == SPACE.task("G>D../K....")
    assert SPACE.moved(task, walk, (1, 1)) == SPACE.task("G..<./.....")


@pytest.mark.parametrize("engine", ["numba", "minigrid"])
def test_cells_are_where_the_agent_stood_short_of_lava(engine):
    pytest.importorskip(engine)
    collector, actions = Collector(Mazes(2, engine=engine), 0, needs=["cells"]), iter([2, 1, 2])
    tasks = [SPACE.task(">./GL"), SPACE.task(">./LG")]
    burnt, done = collector.play(lambda *_: np.full(2, next(actions)), tasks, 1)
    assert done.cells.tolist() == [*burnt.cells.tolist(), [2, 2, 1]]
    assert burnt.cells.tolist() == [[1, 1, 0], [2, 1, 0], [2, 1, 1]]


@pytest.mark.parametrize("name", ["degen", "ibc"])
def test_they_refuse_what_is_not_a_mazes_levels(name, tmp_path):
    (tmp_path / "a.txt").write_text(">G")
    (pool := tmp_path / "pool.csv").write_text("item\na.txt\n")
    for key, value, reason in ("box", True, "profile.box gives only"), ("pool", pool, "a pool"):
        with pytest.raises(Refusal, match=reason):
            configure("maze-60", name, settings={f"profile.{key}": value})
    with pytest.raises(tb.InputError, match="needs a maze's levels, not a BoxSpace"):
        tb.make_teacher(name, tb.BoxSpace({"x": (0, 1)}))


@pytest.mark.parametrize("name", ["degen", "ibc"])
def test_they_refuse_held_actions(name):
    with pytest.raises(Refusal, match="action_repeat=1"):
        configure("maze-60", name, settings={"student.action_repeat": 2})

"""ascent, on scripted students."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from teachers.pool.pupils import LINE, ended, teach, xs
from teachers.pool.test_contract import SPACES, muddle

import teachbench as tb
from teachbench.benchmarks.training.configure import configure
from teachbench.benchmarks.training.run import Run
from teachbench.environments.maze.spaces import MazeSpace
from teachbench.teachers.ascent import promise, trust
from teachbench.teachers.common.rarity import Rarity


def frontier_at(place, rng):
    """Success below it, failure above it, and either close to it."""
    return lambda task: task["x"] < place + rng.uniform(-0.05, 0.05)


def finds_the_frontier_of_a_box_and_follows_it_back(name):
    teacher, rng = tb.make_teacher(name, LINE), np.random.default_rng(0)
    return all(
        np.mean(abs(xs(teach(teacher, 1500, frontier_at(place, rng))[-500:]) - place) < 0.1) > 0.6
        for place in (0.7, 0.2)
    )


def finds_the_uncertain_prompts_of_a_pool(name, **settings):
    teacher = tb.make_teacher(name, tb.PoolSpace(range(200)), **settings)
    rates, rng = np.repeat([0, 0.5, 1], [90, 20, 90]), np.random.default_rng(0)
    tasks = teach(teacher, 4000, lambda task: rng.random() < rates[task.params])
    return np.mean([rates[task.params] == 0.5 for task in tasks[2000:]]) > 0.35


def builds_longer_mazes_than_the_generator(name):
    space, rng = MazeSpace(7, 12), np.random.default_rng(0)

    def length(task):
        return space.columns(task)["path_length"]

    def outcome(task):
        return length(task) and max(0, 1 - length(task) / 30)

    tasks = teach(tb.make_teacher(name, space), 3000, outcome)
    drawn = [length(space.sample(rng)) for _ in range(1000)]
    return np.mean([length(task) for task in tasks[2000:]]) > 1.3 * np.mean(drawn)


@pytest.mark.parametrize(
    "holds",
    [
        finds_the_frontier_of_a_box_and_follows_it_back,
        finds_the_uncertain_prompts_of_a_pool,
        builds_longer_mazes_than_the_generator,
    ],
)
def test_it_has_a_property_that_random_lacks(holds):
    assert holds("ascent")
    assert not holds("random")


def share_of_coin_flips(space, edge, episodes, **settings):
    """Past the edge a coin decides. Before it, the student learns from tasks at its frontier."""
    rng, skill = np.random.default_rng(0), [0.05]

    def place(task):
        return task.params / len(space.items) if isinstance(space, tb.PoolSpace) else task["x"]

    def outcome(task):
        if place(task) > edge:
            return rng.random() < 0.5
        skill[0] += 0.0001 * (abs(place(task) - skill[0]) < 0.05)
        return place(task) < skill[0] + rng.uniform(-0.05, 0.05)

    tasks = teach(tb.make_teacher("ascent", space, **settings), episodes, outcome)
    return np.mean([place(task) > edge for task in tasks[episodes // 2 :]])


@pytest.mark.parametrize(
    ("space", "edge", "episodes"),
    [(LINE, 0.7, 8000), (tb.PoolSpace(range(50)), 0.9, 20000)],
    ids=["box", "pool"],
)
def test_its_guard_plays_coin_flips_less_than_a_uniform_draw_would(space, edge, episodes):
    guarded, open = (share_of_coin_flips(space, edge, episodes, guard=x) for x in (True, False))
    assert guarded < 1 - edge < open


def test_trust_needs_few_returns_or_a_cause():
    rng, time = np.random.default_rng(0), np.arange(403)
    groups = np.repeat([0, 1, 2], [200, 200, 3])
    chances = np.where(groups == 1, (time - 200) / 200, 0.5)
    coin, learnt, new = trust(groups, 1.0 * (rng.random(403) < chances), [time])
    assert coin < 0.01 and learnt == 1 and new > 0.9


def test_rarity_sums_over_the_values_that_an_episode_saw():
    sights, usual = Rarity(), np.array([[0, 1], [0, 2]])
    assert [sights.add(usual) for _ in range(3)] == pytest.approx([0, 0, 0])
    # One of four episodes has seen a 5. Seeing it twice counts once.
    assert sights.add(np.array([[5, 1], [5, 1], [0, 2]])) == pytest.approx(0.75 / 0.253)


def test_it_favours_tasks_whose_successes_look_unusual():
    def share(**settings):
        teacher = tb.make_teacher("ascent", tb.PoolSpace(range(1000)), mutant_share=0, **settings)
        rng, items = np.random.default_rng(0), []
        for _ in range(3000):
            items.append((task := teacher.sample()).params)
            seen = np.array([[task.params % 3, task.params < 20]], np.uint8)
            teacher.update(ended(task, rng.random() < 0.5, observations=seen))
        return np.mean(np.array(items) < 20)

    assert share(guard=False) > 3 * share(guard=False, rarity=0)


def test_a_mutant_and_its_replays_earn_nothing_by_looking_unusual():
    teacher = tb.make_teacher("ascent", MazeSpace(7, 12))
    rng, mutants = np.random.default_rng(0), set()
    for _ in range(600):
        task = teacher.sample()
        if task.tag == "mutant":
            mutants.add(task.seed)
        assert task.tag != "replayed mutant" or task.seed in mutants
        teacher.update(ended(task, rng.random(), observations=rng.integers(16, size=(1, 4))))
        assert np.isnan(teacher.recent[-1][2]) == ("mutant" in task.tag)
    assert any(task.tag == "replayed mutant" for task in teacher.planned)


@pytest.mark.parametrize(("profile", "is_given"), [("maze", True), ("baseline", False)])
def test_a_run_gives_it_the_observations_that_are_categorical(profile, is_given, tmp_path):
    run, episodes = Run(configure(profile, "ascent", steps=40_000, evaluations=1)), []
    run.teacher.update = episodes.append
    run.execute(tmp_path)
    assert {episode.observations is not None for episode in episodes} == {is_given}
    for episode in episodes * is_given:
        assert len(episode.observations) == episode.length + 1
        assert (episode.observations[0] == episode.first_observation).all()


@pytest.mark.parametrize("seen", [[[0.5]], np.zeros((0, 2), int), {"a": 1}])
def test_other_observations_have_no_rarity(seen):
    sights = Rarity()
    assert (sights.add(seen), sights.episodes) == (0, 0)


def test_in_a_small_pool_neither_mutants_nor_an_old_low_return_spoil_rarity():
    teacher = tb.make_teacher("ascent", tb.PoolSpace(range(20)), window=100)
    teacher.update(ended(teacher.sample(), -1))
    for step in range(600):
        teacher.update(ended(teacher.sample(), step % 2, observations=[[step % 7]]))
    assert all((rarity > 0) == (outcome == 1) for _, outcome, rarity in teacher.recent)


def test_a_share_that_is_given_wins_over_the_others_default():
    tasks = teach(tb.make_teacher("ascent", LINE, fresh_share=1), 200, lambda task: task["x"])
    assert {task.tag for task in tasks} == {"uniform"}


def test_a_pool_needs_its_replays():
    assert not finds_the_uncertain_prompts_of_a_pool("ascent", mutant_share=1)


def test_promise_is_nothing_at_either_end_and_a_quarter_for_one_middling_return():
    alone = np.array([0, 0.5, 1])
    assert promise(alone, alone, 1).tolist() == [0, 0.25, 0]
    # A steady return promises less with each repeat, and an even chance promises more.
    assert promise(np.array([0.5, 1]), np.array([0.5, 0.5]), 10) == pytest.approx([0.025, 0.525])


def test_it_draws_uniformly_until_returns_differ_and_then_mutates_its_share():
    teacher = tb.make_teacher("ascent", LINE, mutant_share=0.25)
    assert {task.tag for task in teach(teacher, 200, lambda task: 0)} == {"uniform"}
    tags = Counter(task.tag for task in teach(teacher, 2100, lambda task: task["x"])[100:])
    assert tags["uniform"] / tags.total() == pytest.approx(0.05, abs=0.02)
    assert tags["mutant"] / tags.total() == pytest.approx(0.25, abs=0.03)


def test_tasks_keep_a_limit_that_their_space_gives_them():
    class Brief(tb.PoolSpace):
        def task(self, *arguments):
            return replace(super().task(*arguments), step_limit=5)

    tasks = teach(tb.make_teacher("ascent", Brief(range(9))), 100, lambda task: task.params)
    assert {(task.tag, task.step_limit) for task in tasks} == {
        (tag, 5) for tag in ("uniform", "mutant", "replay")
    }


def test_the_units_of_returns_and_of_parameters_do_not_matter():
    def draws(width, scale, shift):
        teacher = tb.make_teacher("ascent", tb.BoxSpace({"x": (0, width), "y": (0, 1)}))
        tasks = teach(teacher, 300, lambda task: scale * (task["x"] / width < task["y"]) + shift)
        return xs(tasks) / width

    assert draws(64, 300, -100) == pytest.approx(draws(1, 1, 0))


@pytest.mark.parametrize("space", SPACES)
def test_it_stands_late_lost_and_foreign_episodes_and_its_state_is_complete(space):
    used, fresh = (tb.make_teacher("ascent", SPACES[space], seed) for seed in (0, 1))
    assert all(task in SPACES[space] for task in muddle(used, 0))
    used.update(ended(SPACES[space].sample(used.rng), 1, length=0))
    fresh.set_state(used.get_state())
    assert muddle(fresh, 1) == muddle(used, 1)


@pytest.mark.parametrize("space", [LINE, tb.PoolSpace(range(50))], ids=["box", "pool"])
def test_equal_returns_leave_no_task_out(space):
    tasks = teach(tb.make_teacher("ascent", space), 2000, lambda task: 7)
    places = np.ravel([task.params for task in tasks[1000:]])
    assert np.histogram(places, 5)[0].min() > 100


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"window": 8}, "window must be at least 32"),
        ({"mutant_share": 1.5}, "mutant_share"),
        ({"mutant_share": 0.8, "fresh_share": 0.8}, "add up to 1.6"),
        ({"candidates": 0}, "candidates must be at least 1"),
        ({"jitter": -1}, "jitter must be at least 0"),
    ],
)
def test_a_bad_setting_is_named(settings, message):
    with pytest.raises(tb.InputError, match=message):
        tb.make_teacher("ascent", LINE, **settings)

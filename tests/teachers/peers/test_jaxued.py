"""PLR, Robust PLR and ACCEL beside JaxUED, on the same episodes. `make peers` runs these.

JaxUED's package has the buffer and the scores, but no training loop. So our teacher leads, and
JaxUED follows each episode and each draw.
"""

from functools import cache
from types import SimpleNamespace

import numpy as np
import pytest

import teachbench as tb
from teachbench.tasks import Estimates
from teachbench.teachers.parts import LevelBuffer

utils = pytest.importorskip("jaxued.utils", reason="needs JaxUED: run `make peers`")
jax = pytest.importorskip("jax")
LevelSampler = pytest.importorskip("jaxued.level_sampler").LevelSampler

LINE = tb.BoxSpace({"x": (0, 1)})
CAPACITY, ROLLOUT, GAMMA, LAMBDA = 12, 40, 0.995, 0.95
SMALL = {"plr": {}, "robust-plr": {"batch": 4}, "accel": {"batch": 4}}


@pytest.fixture(autouse=True)
def older_jax(monkeypatch):
    monkeypatch.setattr(jax, "tree_map", jax.tree_util.tree_map, raising=False)


def episode_of(task, rewards, values):
    estimates = Estimates(
        values=np.append(values, 0.0), rewards=np.array(rewards), gamma=GAMMA, gae_lambda=LAMBDA
    )
    return tb.Episode(task=task, total_reward=sum(rewards), length=len(values), estimates=estimates)


def random_episode(task, rng):
    """Its return is positive, though some rewards are not."""
    length = rng.integers(3, 10)
    rewards = rng.uniform(-0.1, 0.1, length)
    rewards[-1] += rng.uniform(1, 2)
    return episode_of(task, rewards, rng.uniform(0, 1.5, length))


def rollout_of(episodes):
    """One environment's dones, rewards, values and advantages. An unfinished episode ends it."""
    rollout, start = np.full((4, ROLLOUT, 1), 9.0), 0
    rollout[0] = 0
    for episode in episodes:
        rewards, values = episode.estimates.rewards, episode.estimates.values
        errors, steps = rewards + GAMMA * values[1:] - values[:-1], np.arange(episode.length)
        # JaxUED takes advantages as given. These follow the definition, not our recursion.
        advantages = [errors[t:] @ (GAMMA * LAMBDA) ** steps[: len(steps) - t] for t in steps]
        rollout[:, start + steps, 0] = steps == steps[-1], rewards, values[:-1], advantages
        start += episode.length
    return rollout


@jax.jit
def their_scores(rollout, best):
    dones, rewards, values, advantages = rollout
    dones = dones > 0
    best = jax.numpy.maximum(best, utils.compute_max_returns(dones, rewards))
    return {
        "best": best[0],
        "maxmc": utils.max_mc(dones, values, best)[0],
        "pvl": utils.positive_value_loss(dones, advantages)[0],
    }


@cache
def their_sampler(temperature, staleness, replay_probability=0.5):
    sampler = LevelSampler(
        CAPACITY,
        replay_prob=replay_probability,
        staleness_coeff=staleness,
        minimum_fill_ratio=0.5,
        prioritization_params={"temperature": temperature},
        duplicate_check=True,
    )
    names = "insert update level_weights sample_replay_level sample_replay_decision"
    compiled = {name: jax.jit(getattr(sampler, name)) for name in names.split()}
    return SimpleNamespace(initialize=sampler.initialize, **compiled)


class Follower:
    """JaxUED's buffer, whose levels are numbers. It also plays our teacher's probes.

    As with us, a level that is evicted while in play keeps its best return.
    """

    budget, steps = 10**9, 0

    def __init__(self, score, *settings):
        self.score, self.sampler = score, their_sampler(*settings)
        self.state = self.sampler.initialize(np.int32(0))
        self.rng, self.numbers, self.best = np.random.default_rng(0), {}, {}
        self.fates = dict.fromkeys(["added", "replaced", "refused", "rescored"], 0)

    def held(self):
        tasks = list(self.numbers)
        return [tasks[each] for each in np.array(self.state["levels"])[: int(self.state["size"])]]

    def visit(self, episodes):
        task, held = episodes[0].task, self.held()
        scores = their_scores(rollout_of(episodes), np.float32(self.best.get(task, -np.inf)))
        score, self.best[task] = scores[self.score], scores["best"]
        if task in held:
            self.state, fate = self.sampler.update(self.state, held.index(task), score), "rescored"
        else:
            place = self.insert(np.int32(self.numbers.setdefault(task, len(self.numbers))), score)
            fate = "refused" if place < 0 else "added" if place == len(held) else "replaced"
        self.fates[fate] += 1

    def insert(self, number, score):
        """Age the levels before one is evicted, as we do. The last test holds this difference."""
        state, place = self.sampler.insert(self.aged(self.state, 1), number, score)
        self.state = self.aged(state, -1)
        if place >= 0:
            self.state["timestamps"] = state["timestamps"].at[place].add(-1)
        return place

    @staticmethod
    def aged(state, ticks):
        return state | {"episode_count": state["episode_count"] + ticks}

    def play(self, task, attempts=1):
        episodes = [random_episode(task, self.rng) for _ in range(attempts)]
        self.visit(episodes)
        return episodes

    def probe(self, tasks):
        return [
            each for task in dict.fromkeys(tasks) for each in self.play(task, tasks.count(task))
        ]

    def draw(self, task):
        """Try keys until JaxUED draws the level that we drew."""
        for key in self.rng.integers(2**32, size=(20_000, 2), dtype=np.uint32):
            state, (_, number) = self.sampler.sample_replay_level(self.state, key)
            if int(number) == self.numbers[task]:
                self.state = state
                return
        pytest.fail("JaxUED never draws this level")

    def replay_share(self):
        keys = jax.random.split(jax.random.PRNGKey(0), 20_000)
        decide = jax.vmap(self.sampler.sample_replay_decision, (None, 0))
        return float(decide(self.state, keys).mean())

    def assert_agrees(self, buffer):
        size = len(buffer)
        assert [level.task for level in buffer.levels] == self.held()
        scores, weights = self.state["scores"], self.sampler.level_weights(self.state)
        np.testing.assert_allclose(buffer.scores[:size], np.array(scores)[:size], atol=1e-5)
        np.testing.assert_allclose(buffer.probabilities(), np.array(weights)[:size], atol=1e-6)


def pair(name, settings, *theirs):
    teacher = tb.make_teacher(name, LINE, capacity=CAPACITY, **SMALL[name], **settings)
    teacher.services = Follower(*theirs)
    return teacher, teacher.services


@pytest.mark.parametrize("name", SMALL)
@pytest.mark.parametrize(
    ("settings", "theirs"),
    [
        ({}, ("pvl", 0.3, 0.3)),
        ({"score": "maxmc"}, ("maxmc", 0.3, 0.3)),
        ({"score": "maxmc", "attempts": 3}, ("maxmc", 0.3, 0.3)),
        ({"attempts": 3}, ("pvl", 0.3, 0.3)),
        ({"preset": "paper-walker"}, ("pvl", 0.1, 0.5)),
    ],
    ids=["defaults", "maxmc", "maxmc-of-3", "pvl-of-3", "paper-walker"],
)
def test_levels_scores_and_probabilities_agree_after_every_visit(name, settings, theirs):
    teacher, peer = pair(name, settings, *theirs)
    attempts = settings.get("attempts", 1)
    for _ in range(150):
        (task,) = {teacher.sample() for _ in range(attempts)}
        if task in peer.numbers:
            peer.draw(task)
        episodes = [random_episode(task, peer.rng) for _ in range(attempts)]
        for episode in episodes:
            if episode is episodes[-1]:  # Probes may come between the episodes of a visit.
                peer.visit(episodes)
            teacher.update(episode)
        peer.assert_agrees(teacher.replay.buffer)
    assert min(peer.fates.values()) >= 5, peer.fates


def test_plr_begins_to_replay_at_the_same_fill_and_as_often():
    teacher, peer = pair("plr", {}, "pvl", 0.3, 0.3, 0.5)
    shares = []
    for seed in range(CAPACITY):
        teacher.update(*peer.play(tb.Task(np.zeros(1), seed)))
        shares.append(np.mean([teacher.sample() in peer.numbers for _ in range(2000)]))
        assert shares[-1] == pytest.approx(peer.replay_share(), abs=0.04)
    assert min(shares) == 0 < max(shares)


@pytest.mark.parametrize(("name", "probability"), [("robust-plr", 0.5), ("accel", 0.8)])
def test_pacing_by_steps_gives_replay_the_share_that_their_coin_gives_it(name, probability):
    settings = {"edit_probability": 0} if name == "accel" else {}
    teacher, peer = pair(name, settings, "pvl", 0.3, 0.3, probability)
    teacher.sample()
    before = len(peer.numbers)
    assert before == 8  # The first two batches fill half of the buffer.
    for _ in range(400):
        teacher.update(*peer.play(teacher.sample()))
    share = 400 / (400 + len(peer.numbers) - before)
    assert share == pytest.approx(peer.replay_share(), abs=0.02)


# The differences, which docs/teachers/regret.md lists.


def test_only_their_best_return_is_never_below_zero():
    teacher, peer = pair("plr", {"score": "maxmc"}, "maxmc", 0.3, 0.3)
    episode = episode_of(teacher.sample(), [-1.0, -2.0], [-5.0, -3.0])
    teacher.update(episode)
    peer.visit([episode])
    assert teacher.replay.buffer.scores[0] == pytest.approx(-3 + 4)
    assert peer.state["scores"][0] == pytest.approx(0 + 4)


def test_only_our_full_buffer_admits_levels_of_an_equal_score():
    teacher, peer = pair("plr", {}, "pvl", 0.3, 0.3)
    tasks = [tb.Task(np.zeros(1), seed) for seed in range(3 * CAPACITY)]
    for task in tasks:
        episode = episode_of(task, [0.0], [0.0])
        teacher.update(episode)
        peer.visit([episode])
    assert peer.held() == tasks[:CAPACITY]
    assert {level.task for level in teacher.replay.buffer.levels} & set(tasks[CAPACITY:])


def buffers_of(scores):
    """Our buffer and JaxUED's, once each has been offered levels 0, 1, ... with these scores."""
    buffer, sampler = LevelBuffer(CAPACITY), their_sampler(0.3, 0.3)
    state = sampler.initialize(np.int32(0))
    for number, score in enumerate(scores):
        buffer.offer(tb.Task(number), score)
        state, _ = sampler.insert(state, np.int32(number), score)
    return buffer, sampler, state


def test_only_they_reset_the_age_of_a_held_level_that_is_offered_as_new():
    buffer, sampler, state = buffers_of([1.0, 2.0, 3.0])
    buffer.offer(tb.Task(0), 5.0)
    state, _ = sampler.insert(state, np.int32(0), 5.0)
    assert buffer.scores[:3].tolist() == state["scores"][:3].tolist() == [5, 2, 3]
    assert buffer.times[:3].tolist() == [1, 2, 3]
    assert state["timestamps"][:3].tolist() == [4, 2, 3]


def test_we_count_the_newcomer_in_the_ages_and_so_may_evict_another_level():
    buffer, sampler, state = buffers_of(map(float, [5, 11, 0, 7, 4, 3, 10, 1, 2, 6, 8, 9]))
    _, theirs = sampler.insert(state, np.int32(CAPACITY), 12.0)
    assert theirs == buffer.probabilities().argmin() == 10
    buffer.offer(tb.Task(CAPACITY), 12.0)
    assert buffer.levels[9].task == tb.Task(CAPACITY)

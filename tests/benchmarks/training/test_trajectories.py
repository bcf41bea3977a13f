"""The service that gives a teacher each episode's observations and actions."""

import numpy as np
import pytest
from benchmarks.runs import small_run, train

import teachbench as tb


class Reader(tb.Teacher):
    """Keeps what it hears of training, and probes every fourth task once more."""

    def __init__(self, space, seed=0, *, needs: str = ""):
        super().__init__(space, seed)
        self.trained, self.probed = [], []

    @classmethod
    def requirements(cls, settings):
        return tuple(settings.get("needs", "").split())

    def sample(self):
        return self.space.sample(self.rng)

    def update(self, episode):
        self.trained.append(episode)
        if "probe" in self.requires and len(self.trained) % 4 == 1:
            self.probed += self.services.probe([episode.task])


def read(profile, needs, folder):
    run = small_run(profile, f"{__file__}:Reader", 3000, teacher_settings={"needs": needs})
    return train(run, folder)


@pytest.mark.parametrize(
    ("profile", "values"), [("maze", ""), ("maze", "values"), ("mostly-unfeasible", "")]
)
def test_an_episodes_actions_give_its_observations_again(profile, values, tmp_path):
    run = read(profile, f"trajectories probe {values}", tmp_path)
    assert run.curriculum.player.batch.is_compiled and run.teacher.trained and run.teacher.probed
    assert values or not run.curriculum.player.recorder.waiting
    batch, repeats = run.profile.make_batch(1, run.config.engine), run.student.action_repeat
    for episode in (*run.teacher.trained[-8:], run.teacher.probed[0]):
        batch.start([0], [episode.task])
        seen = [batch.observations[0].copy()]
        for action in episode.actions:
            batch.step(action[None], np.array([repeats]))
            seen.append(batch.observations[0].copy())
        assert np.array_equal(seen, episode.observations)
        assert (episode.estimates is not None) == bool(values)


def test_asking_for_them_changes_nothing_else_and_not_asking_gives_none(tmp_path):
    plain, asking = (read("maze", needs, tmp_path) for needs in ("values", "values trajectories"))
    assert len(plain.teacher.trained) > 50
    for one, other in zip(plain.teacher.trained, asking.teacher.trained, strict=True):
        assert one.observations is None and one.actions is None and one.task == other.task
        assert np.array_equal(one.estimates.values, other.estimates.values)
    with pytest.raises(tb.InputError, match="add 'trajectories' to the teacher's `requires`"):
        plain.services.spaces()

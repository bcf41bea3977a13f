"""A setting that is newer than its part is stored only where it was changed."""

from analysis.synthetic import write_run

import teachbench as tb

PACE = {"later_defaults": {"teacher.pace": 1.0}}


def test_its_default_is_named_and_found_even_in_older_runs(tmp_path):
    write_run(tmp_path, "riac", 0, 10)
    write_run(tmp_path, "riac", 1, 20, **PACE)
    write_run(tmp_path, "riac", 0, 30, teacher_settings={"pace": 2.0}, **PACE)
    write_run(tmp_path, "random")
    results = tb.load(tmp_path)
    means = results.summary().set_index("label")["mean"].to_dict()
    assert means == {"random": 50, "riac (pace=1.0)": 15, "riac (pace=2.0)": 30}
    assert results.filter(**{"teacher.pace": 1}).scores["score"].tolist() == [10, 20]
    assert results.scores["teacher.pace"].tolist()[1:] == [1, 1, 2]


def test_it_is_found_where_no_run_changed_it(tmp_path):
    write_run(tmp_path, "riac", **PACE)
    assert tb.load(tmp_path).filter(**{"teacher.pace": 1}).scores["label"].tolist() == ["riac"]


def test_copies_of_a_run_from_two_releases_count_once(tmp_path):
    write_run(tmp_path / "old", "riac")
    write_run(tmp_path / "new", "riac", **PACE)
    assert len(tb.load(tmp_path / "old").merge(tb.load(tmp_path / "new")).scores) == 1


def test_a_file_that_was_given_is_not_taken_for_its_default(tmp_path):
    given = {"teacher_settings": {"guide": "a"}, "sources": {"teacher_guide": "f00"}}
    write_run(tmp_path, "riac", 0, 10, later_defaults={"teacher.guide": None})
    write_run(tmp_path, "riac", 0, 20, later_defaults={"teacher.guide": None}, **given)
    assert tb.load(tmp_path).filter(**{"teacher.guide": None}).scores["score"].tolist() == [10]


def test_parkour_pools_bodies_that_two_releases_stored(tmp_path):
    write_run(tmp_path, profile="parkour-walker", later_defaults={"profile.wind": 0})
    for body in ("fish", "climber"):
        write_run(tmp_path, profile=f"parkour-{body}")
    assert "parkour overall · ppo" in tb.load(tmp_path).challenges


def test_a_teacher_that_needs_knowledge_on_one_profile_only_has_one_label(tmp_path):
    write_run(tmp_path, "accel", levels=("no", "low"))
    write_run(tmp_path, "accel", levels=("low",), maze=True)
    write_run(tmp_path, "accel", levels=("high",))
    counts = tb.load(tmp_path).scores["label"].value_counts().to_dict()
    assert counts == {"accel (low knowledge)": 2, "accel (high knowledge)": 1}

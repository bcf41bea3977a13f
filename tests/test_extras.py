"""What works, and what is said, where PyTorch and Stable-Baselines3 are not installed."""

import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from teachbench.extras import SB3, TORCH, TRL, WANDB

HIDE = """
from importlib.machinery import PathFinder
find, hidden = PathFinder.find_spec, ("torch", "stable_baselines3", "trl")
PathFinder.find_spec = lambda name, *rest: None if name in hidden else find(name, *rest)
"""


@pytest.fixture
def python(tmp_path):
    def run(code):
        line = [sys.executable, "-c", HIDE + code]
        done = subprocess.run(line, capture_output=True, text=True, cwd=tmp_path)
        assert done.returncode == 0, done.stderr
        return done.stdout + done.stderr

    return run


def commands(*lines):
    calls = (f"print('status', main({line.split()}))" for line in lines)
    return "\n".join(["from teachbench.cli import main", *calls])


def needing(extra, output):
    return set(
        re.findall(rf"(\S+) needs {extra.title}: `pip install '{extra.requirement}'`", output)
    )


def test_the_messages_install_what_the_extras_do():
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
    assert TORCH.requirement in project["optional-dependencies"]["torch"]
    assert SB3.requirement in project["optional-dependencies"]["sb3"]
    assert TRL.requirement in project["optional-dependencies"]["trl"]
    assert WANDB.requirement in project["optional-dependencies"]["wandb"]
    assert not [each for each in project["dependencies"] if re.match("torch|stable", each)]


def test_a_sweep_skips_default_teachers_and_students_and_says_so(python):
    output = python(commands("sweep --profiles baseline --tier smoke --dry-run"))
    teachers = {"setter-solver", "minimax", "paired", "repaired", "clutr", "traced", "degen"}
    assert needing(TORCH, output) == {*teachers, "sac"}
    assert needing(SB3, output) == {"sb3-ppo", "sb3-sac"}
    assert "status 0" in output


def test_what_is_asked_for_by_name_stops_before_any_folder_is_made(python, tmp_path):
    (tmp_path / "my.py").write_text("import torch.nn")
    sweep = "sweep --profiles baseline --out runs --teachers random"
    lines = [
        f"{sweep} paired",
        f"{sweep} traced",
        f"{sweep} my.py:Mine",
        f"{sweep} --tier paper",
        f"{sweep} --set student.device=cuda",
        f"{sweep} --students stable_baselines3:A2C",
        "check minimax",
        "speed --only walker-training",
    ]
    output = python(commands(*lines))
    assert output.count("status 2") == len(lines)
    assert needing(TORCH, output) == {"paired", "traced", "my.py:Mine", "sac", "'cuda'", "minimax"}
    assert needing(SB3, output) == {"stable_baselines3:A2C", "walker-training"}
    assert not (tmp_path / "runs").exists()


def test_a_run_and_its_report_need_neither(python):
    run = "run --profile baseline --teacher alp-gmm --tier smoke --out runs"
    assert python(commands(run, "report runs")).count("status 0") == 2


def test_every_public_name_imports_and_the_callback_says_what_it_needs(python):
    code = "from teachbench import *\ntry: TeacherCallback()\nexcept InputError as e: print(e)"
    assert needing(SB3, python(code)) == {"TeacherCallback"}


def test_the_trainer_says_what_it_needs(python):
    code = "try: import teachbench.integrations.trl\nexcept ValueError as e: print(e)"
    assert needing(TRL, python(code)) == {"CurriculumGRPOTrainer"}

"""Write tests/releases/NUMBER with the code of a release, for every later one to be held to.

    python scripts/generate/release_fixtures.py 2 13ddae62

Files that exist are left alone, since what a release wrote is never written again.
"""

import argparse
import io
import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[2]
RELEASES = ROOT / "tests" / "releases"

_TINY_PPO = "student.n_envs=8 student.rollout_length=16 student.batch_size=64"
_TRACKS = "--tier smoke --teachers alp-gmm --students mine.py:Climber --steps 1500"
# Sweeps whose results others read as a setting.
EARLIER = {
    "class": """--profiles toy --teachers alp-gmm --seeds 3 --steps 500 --evaluations 5
        --set profile.cubes_per_dim=3 teacher.fit_period=50 teacher.max_components=3""",
    "guide": f"""--profiles baseline --teachers random --seeds 1 --steps 3000 --evaluations 1
        --set profile.test_set=tests.csv student.hidden=8 {_TINY_PPO}""",
}
# A sweep costs seconds to start, so there are few, and each has many runs.
SWEEPS = {
    "toy": """--profiles toy --seeds 1 --steps 1300 --evaluations 5 --knowledge high
        --teachers random alp-gmm covar-gmm riac adr spdl goal-gan setter-solver oracle currot
        adarft tscl magellan staged again in mine.py:Delegating mine.py:Extended mine.py:SelfSaving
        --set profile.cubes_per_dim=3 student.n_envs=2 teacher.classroom=class teacher.pretest=1
        teacher.min_progress=0 teacher.patience=150 teacher.fit_period=120 teacher.max_components=3
        teacher.period=60 teacher.first_update=100 teacher.iterations=3 teacher.pretrain=false
        teacher.hidden_size=8 teacher.hidden=8 teacher.copy_period=2 teacher.particles=40
        teacher.pool_size=100 teacher.batch=16""",
    "classroom-toy": """--profiles classroom-toy --teachers again --seeds 1 --steps 1100
        --evaluations 4 --set profile.cubes_per_dim=3 teacher.classroom_size=2 teacher.pretest=1
        teacher.min_progress=0 teacher.fit_period=100 teacher.form=T""",
    "maze": f"""--profiles maze --seeds 1 --steps 4000 --evaluations 2
        --teachers plr robust-plr accel sfl minimax paired repaired clutr dump balanced-filter
        reverse jump-start --set profile.side=5 profile.walls=4 profile.max_steps=12
        profile.test_set=mazes profile.cvar_levels=4 profile.cvar_episodes=1 {_TINY_PPO}
        student.shared=8 student.memory=8 student.epochs=1 teacher.capacity=16 teacher.batch=8
        teacher.level_steps=24 teacher.epochs=1 teacher.vae_iterations=2 teacher.period=1000
        teacher.candidates=16 teacher.search_steps=300 teacher.pool_size=50 teacher.window=8""",
    "students": """--profiles baseline --teachers jump-start --seeds 1 --steps 6000 --evaluations 2
        --students ppo sac sb3-ppo sb3-sac stable_baselines3:A2C
        --set profile.test_set=tests.csv profile.pool=pool.csv teacher.guide=guide
        teacher.horizon=40 teacher.window=4 student.n_envs=4 student.action_repeat=3
        student.hidden=8 student.rollout_length=32 student.n_steps=32 student.batch_size=32
        student.n_epochs=1 student.buffer_size=600 student.learning_starts=200
        student.gradient_steps=1 student.train_freq=4""",
    "lanes": f"""--profiles forgetting rugged hardcore parkour-climber gap-track poles.py:poles
        {_TRACKS} --set teacher.fit_period=8""",
    "box2d": f"""--profiles mostly-unfeasible gap-track {_TRACKS} --engine box2d
        --set teacher.fit_period=8""",
    "minigrid": """--profiles maze --teachers alp-gmm --students mine.py:Climber --seeds 1
        --steps 1000 --evaluations 2 --engine minigrid --equal trained --set profile.minigrid=true
        profile.max_steps=10 profile.test_set=mazes profile.cvar_levels=0 teacher.fit_period=30
        teacher.max_components=3""",
}
# What release 2 added.
SECOND_SWEEPS = {
    "choosers": """--profiles toy --seeds 1 --steps 1300 --evaluations 5 --teachers control procurl
        learning-progress eva reinforce-ada annealing sensitivity ascent
        --set profile.cubes_per_dim=3 student.n_envs=2 teacher.probe=false teacher.pool_size=100
        teacher.size=8 teacher.rows=8 teacher.hidden=8 teacher.epochs=2""",
    "later-maze": f"""--profiles maze --tier smoke --steps 4000 --teachers ncc traced webrl snapshot
        learning-progress adaptive-starts nurl ascent --set profile.side=5 profile.walls=4
        profile.max_steps=12 profile.test_set=mazes profile.cvar_levels=0 {_TINY_PPO}
        student.shared=8 student.memory=8 --students ppo""",
    "later-tracks": """--profiles baseline --tier smoke --teachers failure-replay --steps 3000
        --students mine.py:Climber --set profile.test_set=tests.csv""",
}
# Python imports this in each process. Just before a checkpoint replaces one from past the middle
# of the run, it copies the folder: that is what a kill would leave, later rows included.
_WITNESS = """
import json, re, shutil, sys
from pathlib import Path

def witness(event, arguments):
    if event == "os.rename" and str(arguments[1]).endswith("checkpoint.zip"):
        run = Path(arguments[1]).parent
        top, sweep, *rest = run.parts
        copy = Path("interrupted", sweep, *rest)
        saved = re.findall(r"checkpoint at step (\\d+)", (run / "log.txt").read_text())
        budget = json.loads((run / "run.json").read_text())["config"]["steps"]
        if len(rest) == 1 and saved and int(saved[-1]) > 0.6 * budget and not copy.exists():
            shutil.copytree(run, copy, ignore=shutil.ignore_patterns(".*", "claim.*"))

sys.addaudithook(witness)
"""

_TEACHERS = """--teachers random alp-gmm covar-gmm riac adr spdl goal-gan setter-solver oracle
    currot plr robust-plr accel sfl minimax paired repaired clutr dump adarft balanced-filter tscl
    magellan staged reverse jump-start --seeds 1"""
_STUDENTS = "--students ppo sac sb3-ppo sb3-sac"
_TWO = "--teachers random alp-gmm --seeds 1"
# Sweeps that are only planned, for the run.json of each of their runs.
NAMED = [
    *(
        f"{suite} --tier {tier} {_TEACHERS if suite in ('toy', 'maze') else _TWO}"
        for suite in ("toy", "stumps", "parkour", "maze", "meta", "meta-gap-track")
        for tier in ("smoke", "laptop", "paper")
    ),
    f"--profiles baseline hardcore {_TEACHERS} --knowledge no low high",
    f"--profiles baseline {_TEACHERS} --grid teacher.preset=teachdeeprl,paper,paper-walker",
    "--profiles maze --teachers paired --seeds 1 --set teacher.preset=high-entropy",
    f"--profiles baseline maze {_TWO} {_STUDENTS} stable_baselines3:A2C mine.py:Climber",
    f"--profiles baseline {_TWO} {_STUDENTS} --set student.preset=paper",
    f"""--profiles baseline {_TWO} {_STUDENTS} --grid student.hidden=[64],[32,32]
        student.learning_rate=1e-4,1 student.reward_floor=none,-5""",
    f"""--profiles toy maze {_TEACHERS} --set teacher.batch=7 teacher.period=11
        teacher.noise=0.5 teacher.temperature=2 teacher.scale_returns=true""",
    "--profiles baseline --teachers plr --seeds 3 --steps 2M --evaluations 3 --equal trained",
    f"""--profiles baseline hexagon maze {_TWO} --engine box2d --set profile.body=spider
        profile.width=[1,2] profile.cvar_percents=[5] profile.minigrid=true""",
    f"--profiles baseline {_TWO} --set profile.test_set=tests.csv",
    f"--profiles baseline {_TEACHERS} --set profile.pool=./pool.csv teacher.guide=guide",
    f"--profiles maze {_TWO} --set profile.test_set=mazes",
    f"--profiles parkour-fish {_TWO} --set profile.teachmyagent=mazes",
    """--profiles toy --teachers again in --seeds 2 --set teacher.classroom=class
        --grid teacher.form=R,P teacher.preset=walker-climber""",
    """--profiles toy poles.py:poles --teachers random mine.py:Delegating ./mine.py:Extended
        mine:SelfSaving --seeds 1 --grid profile.longest=4,2 teacher.share=0.7,0.1""",
]
# Stops each sweep once it has given its runs their folders, and builds none of their parts.
_PLANNING = """
import json, sys
from teachbench.cli import main
try:
    from teachbench.benchmarks.sweeps import local
except ImportError:
    from teachbench.benchmarks import sweep as local

def prepare(*arguments, usual=local.prepare):
    usual(*arguments)
    raise KeyboardInterrupt

local.prepare, local.check_parts = prepare, lambda *arguments: None
for out, flags in json.loads(sys.argv[1]).items():
    main(["sweep", *flags.split(), "--out", out])
"""


def unpack(revision: str, folder: Path) -> Path:
    archive = subprocess.check_output(["git", "archive", revision], cwd=ROOT)
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder, filter="data")
    return folder


def python(code: list[Path], folder: Path, *arguments: object) -> str:
    """What Python prints when it runs in `folder` and imports from `code`."""
    threads = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
    environment = os.environ | threads | {"PYTHONPATH": os.pathsep.join(map(str, code))}
    command = [sys.executable, "-PB", *map(str, arguments)]
    return subprocess.check_output(command, cwd=folder, env=environment, text=True)


def sweep(code: list[Path], folder: Path, flags: str, out: str) -> None:
    python(code, folder, "-m", "teachbench", "sweep", *flags.split(), "--workers=1", "--out", out)


def _anonymous(entry: tarfile.TarInfo) -> tarfile.TarInfo:
    return entry.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)


def _packed(folder: Path) -> bytes:
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:xz", preset=9) as archive:
        archive.add(folder, ".", filter=_anonymous)
    return packed.getvalue()


def runs(source: Path, work: Path, out: Path) -> bytes:
    """A user's folder: their files, and each sweep both as killed and as it ends unbroken."""
    folder, hooks = work / "user", work / "hooks"
    shutil.copytree(RELEASES / "inputs", folder, ignore=shutil.ignore_patterns("__pycache__"))
    hooks.mkdir()
    (hooks / "sitecustomize.py").write_text(_WITNESS)
    python([source], folder, "own_loop.py")
    for name, flags in EARLIER.items():
        sweep([source], folder, flags, name)
    sweeps = SWEEPS if out.name == "1" else SWEEPS | SECOND_SWEEPS
    for name, flags in sweeps.items():
        sweep([source, hooks], folder, f"{flags} --checkpoint-every 1e-9", f"finished/{name}")
        for run in (folder / "finished" / name).iterdir():
            copy = folder / "interrupted" / name / run.name
            if run.name.startswith("classroom_"):  # It was whole before any new student began.
                shutil.copytree(run, copy)
            assert copy.exists(), f"{run.name} ended before it could be interrupted"
    commands = {name: " ".join(flags.split()) for name, flags in sweeps.items()}
    (folder / "sweeps.json").write_text(json.dumps(commands, indent=1))
    return _packed(folder)


def teachers(source: Path, work: Path, out: Path) -> bytes:
    """Files of `teacher.save`, each with the tasks that its teacher went on to issue."""
    python([source, RELEASES / "inputs"], work, RELEASES / "inputs" / "saved_teachers.py")
    return _packed(work / "saved")


def own_teacher(source: Path, work: Path, out: Path) -> bytes:
    """The same for a user's class, as bytecode of the Python that runs this."""
    script = shutil.copy(RELEASES / "inputs" / "own_teacher.py", work)
    python([source, RELEASES / "inputs"], work, Path(script).name)
    return _packed(work)


def planned(source: Path, work: Path, out: Path) -> bytes:
    """Many sweeps that are yet to start, and a finished run of a notebook's class."""
    with tarfile.open(out / "runs.tar.xz") as archive:
        archive.extractall(work, filter="data")
    sweeps = {f"planned/{n}": " ".join(flags.split()) for n, flags in enumerate(NAMED)}
    python([source], work, "-c", _PLANNING, json.dumps(sweeps))
    assert all(any((work / folder).iterdir()) for folder in sweeps)
    cell = (RELEASES / "notebook_cell.py").read_text()
    python([source], work / "planned", "-c", cell)
    index = {"sweeps": sweeps, "python": sys.version_info[:2], "cell": cell}
    (work / "planned" / "index.json").write_text(json.dumps(index, indent=1))
    return _packed(work / "planned")


def examples(source: Path, work: Path, out: Path) -> bytes:
    """The Python blocks of each page."""
    pages = {}
    for page in [source / "README.md", *sorted((source / "docs").rglob("*.md"))]:
        text = page.read_text(encoding="utf-8")
        if blocks := re.findall(r"^```python\n(.*?)^```", text, re.MULTILINE | re.DOTALL):
            pages[str(page.relative_to(source))] = blocks
    return json.dumps(pages, indent=1).encode() + b"\n"


FIXTURES = {
    "runs.tar.xz": runs,
    "teachers.tar.xz": teachers,
    "own_teacher.tar.xz": own_teacher,
    "planned.tar.xz": planned,
    "examples.json": examples,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("number", help="the release's number")
    parser.add_argument("revision", help="its commit or tag")
    parser.add_argument("files", nargs="*", default=list(FIXTURES), help="the fixtures to write")
    parsed = parser.parse_args()
    (out := RELEASES / parsed.number).mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as temporary:
        source = unpack(parsed.revision, Path(temporary, "source"))
        for name in parsed.files:
            if not (out / name).exists():
                (work := Path(temporary, name)).mkdir()
                (out / name).write_bytes(FIXTURES[name](source, work, out))
                print(f"{out / name}: {(out / name).stat().st_size:,} bytes")


if __name__ == "__main__":
    main()

"""The share of groups with mixed rewards in examples/trl_grpo.py, and in its stock form.

Run it as `python scripts/measure/trl_groups.py OUT`. Each run is skipped if OUT already holds it.
It also resumes the example from a checkpoint, and compares the prompts that follow.
"""

import argparse
import subprocess
import sys
from pathlib import Path

import pandas as pd

EXAMPLE = Path(__file__).parents[2] / "examples/trl_grpo.py"
COMPLETIONS, GENERATIONS = 32, 4

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("out", type=Path)
parser.add_argument("--steps", type=int, default=20)
parser.add_argument("--resume-at", type=int, help="the step to resume from; by default, none")
parser.add_argument("--processes", type=int, default=1)
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("--no-uniform", action="store_true")
args = parser.parse_args()


def stock_script() -> Path:
    """Write the example without its marked lines, and so with TRL's own trainer."""
    text = EXAMPLE.read_text().replace("CurriculumGRPOTrainer(  # curriculum", "GRPOTrainer(")
    lines = [line for line in text.splitlines() if not line.endswith("# curriculum")]
    (path := args.out / "stock.py").write_text("\n".join(["from trl import GRPOTrainer", *lines]))
    return path


def groups(name: str, script: Path, *more: str) -> pd.DataFrame:
    """Train, and return each group's step and prompt, and whether its rewards differ."""
    folder = args.out / name
    if not (folder / f"completions/completions_{args.steps:05}.parquet").exists():
        launch = (
            f"-m torch.distributed.run --nproc-per-node {args.processes} --master-addr 127.0.0.1"
        )
        size = COMPLETIONS // args.processes
        options = (
            f"--use_cpu --gradient_checkpointing false --log_completions --seed {args.seed} "
            f"--max_steps {args.steps} --per_device_train_batch_size {size}"
        )
        command = [*launch.split() * (args.processes > 1), script, *options.split(), *more]
        with (args.out / f"{name}.log").open("w") as log:
            command = [sys.executable, *command, "--output_dir", folder]
            subprocess.run(command, check=True, stdout=log, stderr=log)
    table = pd.concat(map(pd.read_parquet, sorted(folder.glob("completions/*"))), ignore_index=True)
    by_group = table.groupby(table.index // GENERATIONS)
    assert (by_group["prompt"].nunique() == 1).all()
    return by_group[["step", "prompt"]].first().assign(mixed=by_group["correct"].nunique() > 1)


args.out.mkdir(parents=True, exist_ok=True)
no_saving = "--save_strategy", "no"
saving = ("--save_steps", str(args.resume_at)) if args.resume_at else no_saving
runs = {"dump": groups("dump", EXAMPLE, *saving)}
if not args.no_uniform:
    runs["uniform"] = groups("uniform", stock_script(), *no_saving)
for name, run in runs.items():
    print(f"{name}: {run.mixed.sum()} of {len(run)} groups mixed ({run.mixed.mean():.0%})")
if args.resume_at:
    checkpoint = str(args.out / f"dump/checkpoint-{args.resume_at}")
    resumed = groups("resumed", EXAMPLE, "--resume_from_checkpoint", checkpoint, *no_saving)
    whole = runs["dump"].query(f"step > {args.resume_at}")
    same = (resumed.prompt.to_numpy() == whole.prompt.to_numpy()).sum()
    print(f"resumed at step {args.resume_at}: {same} of {len(whole)} prompts the same")

"""A teacher for TRL's GRPOTrainer.

Prompts are chosen at the moment of generation, and not by a sampler. TRL's loader reads ahead and
replays batches on resuming, so a sampler would draw before the last rewards were in.
"""

import json
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from teachbench.capabilities import capabilities_of
from teachbench.errors import InputError, require
from teachbench.extras import TRL
from teachbench.pools import PoolSpace
from teachbench.state import PickledObjects, pickling_into
from teachbench.tasks import Task, params_key
from teachbench.teachers import Teacher, load_teacher

TRL.require("CurriculumGRPOTrainer")

from accelerate.utils import broadcast_object_list  # noqa: E402
from datasets import Dataset  # noqa: E402
from trl import GRPOTrainer  # noqa: E402

_TEACHER_FILE = "teacher.zip"
_BATCH_FILE = "teacher_batch.json"
_MOST_LOGGED_GROUPS = 20


class CurriculumGRPOTrainer(GRPOTrainer):
    """GRPOTrainer, with a teacher that chooses the prompts and is told their rewards.

    Args:
        teacher: A teacher whose pool holds a column of `train_dataset`, as `read_pool` gives it,
            or the numbers of its rows.
        trust_checkpoint: Whether to resume a teacher that holds code which you did not save.
        *args: GRPOTrainer's.
        **kwargs: GRPOTrainer's.
    """

    def __init__(
        self, *args: Any, teacher: Teacher, trust_checkpoint: bool = False, **kwargs: Any
    ) -> None:
        _check(teacher)
        super().__init__(*args, **kwargs)
        require(self._tp_size == 1, "a teacher cannot be used with tensor-parallel training")
        self.teacher, self._trusts_checkpoint = teacher, trust_checkpoint
        self._dataset_rows = _rows_of(teacher.space, self.train_dataset)
        groups = sorted(set(teacher.space.groups or ()))
        self._logged_groups = groups if len(groups) <= _MOST_LOGGED_GROUPS else []
        self._batch: list[int] = []
        """The pool's index of each prompt in the present generation batch, over all processes."""
        self._unreported: list[Task | None] = []
        self._is_kept = np.empty(0, bool)
        # With no services, a teacher that would probe the student falls back on training rewards.
        if not any(each.is_called for each in capabilities_of(teacher.requires).values()):
            teacher.services = _Progress(self)  # type: ignore[assignment]

    def _generate_and_score_completions(self, inputs: list[dict[str, Any]]) -> dict[str, Any]:
        if not self.model.training:
            return super()._generate_and_score_completions(inputs)
        # TRL generates again if it resumes partway through a batch, which was already reported.
        is_new = self._step % (self.args.steps_per_generation * self.num_iterations) == 0
        if is_new or not self._batch:
            self._draw(len(inputs) * self.accelerator.num_processes // self.num_generations)
        first = self.accelerator.process_index * len(inputs)
        groups = np.arange(first, first + len(inputs)) // self.num_generations
        rows = (self.train_dataset[self._dataset_rows[self._batch[group]]] for group in groups)
        chosen = [{column: row[column] for column in inputs[0]} for row in rows]
        output = super()._generate_and_score_completions(chosen)
        advantages = output["advantages"]
        output["advantages"] = advantages * advantages.new_tensor(self._is_kept[groups])
        return output

    def _draw(self, count: int) -> None:
        """Draw in every process, so that the teachers stay alike. The main process prevails."""
        tasks = self.teacher.sample_batch(count)
        indices = list(map(self.teacher.space.index, tasks))
        require(None not in indices, f"{type(self.teacher).__name__} chose a task outside its pool")
        self._batch = broadcast_object_list([indices])[0]
        is_alike = np.equal(indices, self._batch)
        self._unreported = [x if alike else None for x, alike in zip(tasks, is_alike, strict=True)]

    def _calculate_rewards(self, *args: Any, **kwargs: Any) -> Any:
        by_function = super()._calculate_rewards(*args, **kwargs)  # Gathered from all processes.
        if self.model.training and self._unreported:
            totals = (by_function * self.reward_weights.to(by_function.device)).nansum(dim=1)
            totals[by_function.isnan().all(dim=1)] = np.nan
            # By way of text, so that a reward of 1.1 is not told as 1.100000023.
            rewards = totals.cpu().numpy().astype(str).astype(float)
            self._report(rewards.reshape(-1, self.num_generations))
        return by_function

    def _report(self, rewards: np.ndarray) -> None:
        """Tell the teacher the (prompts, generations) rewards, and log what it did."""
        pairs = zip(self._unreported, rewards, strict=True)
        kept = [task is None or self.teacher.update_group(task, group) for task, group in pairs]
        self._is_kept, self._unreported = np.array(broadcast_object_list([kept])[0], bool), []
        pool, batch = self.teacher.space, self._batch
        is_mixed = np.fmax.reduce(rewards, axis=1) > np.fmin.reduce(rewards, axis=1)
        numbers = {"mixed_groups": is_mixed.mean(), "kept_groups": self._is_kept.mean()}
        if pool.difficulties is not None:
            numbers["mean_difficulty"] = pool.difficulties[batch].mean()
        for name in self._logged_groups:
            numbers[f"share/{name}"] = np.mean([pool.groups[index] == name for index in batch])
        self._note(numbers | (self.teacher.snapshot() or {}))

    def _note(self, numbers: dict[str, Any]) -> None:
        for name, number in numbers.items():
            if isinstance(number, Real):
                self._metrics["train"][f"teacher/{name}"].append(float(number))

    def _save_checkpoint(self, model: Any, trial: Any) -> None:
        # First, since TRL deletes the older checkpoints once it has written this one.
        if self.args.should_save:
            folder = Path(self._get_output_dir(trial), f"checkpoint-{self.state.global_step}")
            self.teacher.save(folder / _TEACHER_FILE)
            batch = {"indices": self._batch, "kept": self._is_kept.tolist()}
            (folder / _BATCH_FILE).write_text(json.dumps(batch))
        super()._save_checkpoint(model, trial)

    def _load_optimizer_and_scheduler(self, checkpoint: str | None) -> None:
        super()._load_optimizer_and_scheduler(checkpoint)
        if checkpoint is not None:
            self._resume(Path(checkpoint))

    def _resume(self, folder: Path) -> None:
        require(
            (folder / _BATCH_FILE).exists(),
            f"{folder} holds no teacher; to begin a curriculum from it, give it as the model",
        )
        saved, teacher = (
            load_teacher(folder / _TEACHER_FILE, trust=self._trusts_checkpoint),
            self.teacher,
        )
        names = type(saved).__name__, type(teacher).__name__
        require(names[0] == names[1], f"{folder} holds the teacher {names[0]}, not {names[1]}")
        require(saved.space.digest == teacher.space.digest, f"{folder} was made with another pool")
        with pickling_into(PickledObjects([], pickles_unknown=True)):
            teacher.set_state(saved.get_state())
        batch = json.loads((folder / _BATCH_FILE).read_text())
        self._batch, self._is_kept = batch["indices"], np.array(batch["kept"], bool)


class _Progress:
    """The services that a teacher gets from a trainer. A step is one completion."""

    def __init__(self, trainer: CurriculumGRPOTrainer) -> None:
        self._trainer, self.note, args = trainer, trainer._note, trainer.args
        uses = args.steps_per_generation * args.num_iterations
        self._per_update = args.generation_batch_size * args.gradient_accumulation_steps / uses

    @property
    def steps(self) -> int:
        return round(self._trainer.state.global_step * self._per_update)

    @property
    def budget(self) -> int:
        return round(self._trainer.state.max_steps * self._per_update)

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle as None, so that a copy of the teacher holds no model."""
        return type(None), ()


def _check(teacher: Teacher) -> None:
    require(isinstance(teacher, Teacher), f"give a teacher from make_teacher, not {teacher!r:.60}")
    require(
        isinstance(teacher.space, PoolSpace),
        'the teacher needs a pool of prompts, such as read_pool(dataset, item="prompt")',
    )
    for name, capability in capabilities_of(teacher.requires).items():
        if capability.runs_only or name in ("start", "assistance", "trajectories"):
            raise InputError(
                f"{type(teacher).__name__} needs {capability.meaning}, which TRL lacks"
            )


def _rows_of(pool: PoolSpace, dataset: Any) -> list[int]:
    """Find each item's row by content, so that a dataset may be shuffled after its pool is read."""
    require(isinstance(dataset, Dataset), "a teacher needs a datasets.Dataset as train_dataset")
    if pool.rows is None and all(isinstance(item, int | np.integer) for item in pool.items):
        is_inside = min(pool.items) >= 0 and max(pool.items) < len(dataset)
        require(
            is_inside, f"the pool's numbers must be rows of train_dataset, 0 to {len(dataset) - 1}"
        )
        return list(map(int, pool.items))
    keys = list(map(params_key, pool.items))
    # The column that the items were read from comes first, since another may hold the same values.
    read = [name for name, cell in (pool.rows or [{}])[0].items() if params_key(cell) == keys[0]]
    for column in sorted(
        dataset.column_names, key=lambda name: (name not in read, name != "prompt")
    ):
        cells = dataset.select_columns(column).to_dict()[column]
        first = {params_key(cell): row for row, cell in reversed(list(enumerate(cells)))}
        if all(key in first for key in keys):
            return [first[key] for key in keys]
    raise InputError(
        "no column of train_dataset holds all the items of the teacher's pool; "
        "read the pool from that dataset, after any map or filter"
    )

"""A tiny random language model and a trainer for it. As a program, one process of two."""

import json
import os
import sys
from pathlib import Path

import torch
from datasets import Dataset
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import LlamaConfig, LlamaForCausalLM, PreTrainedTokenizerFast
from trl import GRPOConfig

import teachbench as tb
from teachbench.integrations.trl import CurriculumGRPOTrainer

DATASET = Dataset.from_list([{"prompt": f"{n} +", "n": n, "band": n // 10} for n in range(40)])
POOL = tb.read_pool(DATASET, item="prompt", difficulty="n", group="band")


def model_and_tokenizer():
    words = {word: at for at, word in enumerate(["<end>", "+", *map(str, range(40))])}
    splitter = Tokenizer(models.WordLevel(words, unk_token="+"))
    splitter.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer = PreTrainedTokenizerFast(
        tokenizer_object=splitter, eos_token="<end>", pad_token="<end>"
    )
    torch.manual_seed(0)
    sizes = {
        "hidden_size": 8,
        "intermediate_size": 8,
        "num_hidden_layers": 1,
        "num_attention_heads": 1,
    }
    ends = {"bos_token_id": None, "eos_token_id": 0, "pad_token_id": 0}
    return LlamaForCausalLM(LlamaConfig(vocab_size=len(words), **sizes, **ends)), tokenizer


def by_luck(n, completion_ids, **_):
    """Mixed below 20, and always 0 from there."""
    return [float(x < 20 and ids[0] % 2) for x, ids in zip(n, completion_ids, strict=True)]


def by_row(n, **_):
    return list(map(float, n))


class Listener(tb.Teacher):
    """Draws uniformly, and keeps what it issued and was told. It rejects the odd rows."""

    def __init__(self, space, seed=0):
        super().__init__(space, seed)
        self.heard = []

    def sample(self):
        self.log(draws=1)
        return self.space.sample(self.rng)

    def update_group(self, task, rewards):
        self.heard.append([self.space.index(task), list(rewards)])
        return self.space.index(task) % 2 == 0


def make_trainer(teacher, rewards=(by_luck,), dataset=DATASET, **settings):
    """Return a trainer whose `batches` lists the rows of each training batch in this process."""

    def record(n, **_):
        if trainer.model.training:
            trainer.batches.append(n)
        return [None] * len(n)

    defaults = {
        "output_dir": "out",
        "max_steps": 4,
        "per_device_train_batch_size": 12,
        "per_device_eval_batch_size": 4,
        "num_generations": 4,
        "max_completion_length": 2,
        "learning_rate": 0.01,
        "logging_steps": 1,
        "save_strategy": "no",
    }
    plain = {"use_cpu": True, "bf16": False, "disable_tqdm": True}
    model, tokenizer = model_and_tokenizer()
    trainer = CurriculumGRPOTrainer(
        model,
        [*rewards, record],
        GRPOConfig(**defaults | plain | settings),
        train_dataset=dataset,
        eval_dataset=DATASET.select(range(2)),
        processing_class=tokenizer,
        teacher=teacher,
    )
    trainer.batches = []
    return trainer


if __name__ == "__main__":
    rank, found = int(os.environ["RANK"]), {}
    # With 6 completions in each process, the second of the three groups spans both.
    shape = {"per_device_train_batch_size": 6, "save_strategy": "steps", "save_steps": 2}
    for name, teacher, reward, checkpoint in [
        ("alike", Listener(POOL), by_row, None),
        ("unlike", Listener(POOL, seed=rank), by_row, None),
        ("whole", tb.make_teacher("dump", POOL), by_luck, None),
        ("resumed", tb.make_teacher("dump", POOL), by_luck, "out/checkpoint-2"),
    ]:
        trainer = make_trainer(teacher, [reward], **shape)
        trainer.train(checkpoint)
        trainer.accelerator.wait_for_everyone()
        found[name] = {"batches": trainer.batches, "heard": getattr(teacher, "heard", None)}
    Path(sys.argv[1], f"{rank}.json").write_text(json.dumps(found))
    torch.distributed.destroy_process_group()

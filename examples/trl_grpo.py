"""GRPO on sums of one to six digits, with TRL. Only the marked lines concern the curriculum.

Run it as `python examples/trl_grpo.py`, or with `torchrun`. It takes GRPOConfig's options, such as
`--max_steps 20 --use_cpu`. It needs the extra `trl`, and downloads SmolLM2-135M-Instruct.
"""

import random
import re

from datasets import Dataset
from trl import GRPOConfig, TrlParser

import teachbench as tb  # curriculum
from teachbench.integrations.trl import CurriculumGRPOTrainer  # curriculum

parser = TrlParser(GRPOConfig)
parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
parser.set_defaults(
    output_dir="runs/trl",
    max_steps=20,
    per_device_train_batch_size=32,
    num_generations=4,
    max_completion_length=9,
    temperature=0.6,
    learning_rate=3e-6,
    logging_steps=1,
)
config, options = parser.parse_args_and_config()

rng = random.Random(0)
rows = []
for digits in range(1, 7):
    terms = range(10 ** (digits - 1), 10**digits)
    for number in rng.sample(range(len(terms) ** 2), 80):
        a, b = terms[number // len(terms)], terms[number % len(terms)]
        prompt = f"2 + 3 = 5\n{a} + {b} ="  # With no worked sum, it solves almost none.
        rows.append({"prompt": prompt, "answer": str(a + b), "digits": digits})
dataset = Dataset.from_list(rows)


def correct(completions, answer, **_):
    pairs = zip(completions, answer, strict=True)
    return [float(re.findall(r"\d+", text)[:1] == [truth]) for text, truth in pairs]


pool = tb.read_pool(dataset, item="prompt", group="digits")  # curriculum
trainer = CurriculumGRPOTrainer(  # curriculum
    model=options.model,
    reward_funcs=correct,
    args=config,
    train_dataset=dataset,
    teacher=tb.make_teacher("dump", pool, config.seed),  # curriculum
)
trainer.train(resume_from_checkpoint=config.resume_from_checkpoint)

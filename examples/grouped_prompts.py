"""Several attempts at each prompt of a pool, as in GRPO, under four teachers.

The "model" is one number, its skill, and learns only from groups whose rewards differ. Put your
own in place of `attempt` and `train`. All teachers get the same attempts here, so the filter, which
saves updates and not attempts, gains little.

Run it as `python examples/grouped_prompts.py [BATCHES]`.
"""

import sys

import numpy as np

import teachbench as tb

BATCHES = int(sys.argv[1]) if len(sys.argv) > 1 else 150
PROMPTS_PER_BATCH, ATTEMPTS = 16, 8
PROMPTS = [
    {"prompt": f"What is {10**digits // 3 + n} + {10**digits // 7}?", "digits": digits}
    for digits in range(1, 21)
    for n in range(40)
]
DIGITS = np.array([prompt["digits"] for prompt in PROMPTS])
POOL = tb.PoolSpace(PROMPTS, difficulties=DIGITS, groups=DIGITS)


class Model:
    def __init__(self):
        self.skill, self.rng = 1.0, np.random.default_rng(0)

    def chance(self, digits):
        return 1 / (1 + np.exp(2 * (digits - self.skill)))

    def attempt(self, task):
        return float(self.rng.random() < self.chance(task["digits"]))

    def train(self, rewards):
        self.skill += 0.05 * np.var(rewards)


for name in ("random", "dump", "adarft", "balanced-filter"):
    teacher, model = tb.make_teacher(name, POOL, seed=0), Model()
    for _ in range(BATCHES):
        for task in teacher.sample_batch(PROMPTS_PER_BATCH):
            rewards = [model.attempt(task) for _ in range(ATTEMPTS)]
            if teacher.update_group(task, rewards):
                model.train(rewards)
    print(f"{name}: solves {model.chance(DIGITS).mean():.0%} of the pool")

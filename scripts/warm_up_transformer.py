"""Write the base model of the `grpo` student: a transformer that adds, and guesses at the rest.

    python scripts/warm_up_transformer.py

New weights change every score of the `prompts` profiles, which then need a new version.
"""

import numpy as np
import torch

from teachbench.environments.arithmetic import CONTEXT, DIGITS, MOST_OPERATIONS, OPERATIONS, TOKENS
from teachbench.students.grpo.student import BASE_MODEL
from teachbench.students.grpo.transformer import Transformer

UPDATES, BATCH = 3000, 256


def examples(rng):
    """Contexts, the place of each one's last digit, and the chances of the next digit."""
    rows, places = np.arange(BATCH), np.arange(MOST_OPERATIONS)
    additions = DIGITS - 1  # They are the first operations.
    operations = rng.integers(len(OPERATIONS), size=(BATCH, MOST_OPERATIONS))
    operations[rng.random(operations.shape) < 0.5] %= additions
    digits = rng.integers(DIGITS, size=(BATCH, MOST_OPERATIONS + 1))
    done = rng.integers(MOST_OPERATIONS, size=BATCH)
    length = rng.integers(done + 1, MOST_OPERATIONS + 1)
    prompts = (operations + TOKENS[OPERATIONS[0]]) * (places < length[:, None])
    due = operations[rows, done]
    sums = np.eye(DIGITS)[(digits[rows, done] + due + 1) % DIGITS]
    chances = np.where(due[:, None] < additions, sums, 1 / DIGITS)
    return np.hstack([prompts, digits + 1]), MOST_OPERATIONS + done, chances.astype(np.float32)


def main():
    torch.manual_seed(0)
    torch.set_num_threads(1)
    network, rng = Transformer(len(TOKENS), CONTEXT, DIGITS), np.random.default_rng(0)
    optimiser = torch.optim.AdamW(network.parameters(), fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 5e-3, total_steps=UPDATES)
    for _ in range(UPDATES):
        contexts, places, chances = map(torch.from_numpy, examples(rng))
        logits = network(contexts, places, network.inputs())
        loss = torch.nn.functional.cross_entropy(logits, chances, label_smoothing=0.002)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    is_sum = chances.amax(dim=1) == 1
    right = (logits.softmax(dim=1) * chances)[is_sum].sum(dim=1).mean()
    print(f"It adds rightly {right:.1%} of the time.")
    np.savez(BASE_MODEL, **{name: each.numpy() for name, each in network.state_dict().items()})


if __name__ == "__main__":
    main()

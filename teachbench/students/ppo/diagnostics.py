"""Statistics of the latest update, computed only on request so that they cost training nothing."""

import math
from typing import Any, NamedTuple

import numpy as np

from teachbench.students.ppo.acting import estimate
from teachbench.students.ppo.layout import SLOTS_AT_ONCE, Network
from teachbench.students.ppo.preprocessing import Scaling
from teachbench.students.ppo.rollout import Minibatch, Sequences

_SAMPLE = 5 * SLOTS_AT_ONCE


class Update(NamedTuple):
    sequences: Sequences
    scaling: Scaling
    learning_rate: float


def _forward(network: Network, update: Update, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the actor's outputs and the values at the first decision of these sequences."""
    sequences, actor = update.sequences, network.layers[network.actor]
    columns = slice(actor["target"], actor["target"] + actor["outputs"])
    outputs, values = [], []
    for first in range(0, len(chosen), SLOTS_AT_ONCE):  # The table holds no more.
        some = chosen[first : first + SLOTS_AT_ONCE]
        places = sequences.places[:1].take(some, axis=1)
        floats, starts = sequences.experience.floats[places], sequences.starts[places]
        values.append(np.zeros(places.shape, np.float32))
        memory = sequences.memory.take(some, axis=1)
        estimate(network, update.scaling, floats, starts, memory, values[-1])
        outputs.append(network.table[: len(some), columns].astype(float))
    return np.concatenate(outputs), np.concatenate(values, axis=1)[0]


def _softmax(logits: np.ndarray, actions: np.ndarray) -> tuple[np.ndarray, float]:
    logits = logits - logits.max(axis=1, keepdims=True)
    logs = logits - np.log(np.exp(logits).sum(axis=1, keepdims=True))
    entropy = -(np.exp(logs) * logs).sum(axis=1).mean()
    return logs[np.arange(len(logs)), actions[:, 0].astype(int)], entropy


def _gaussian(
    means: np.ndarray, actions: np.ndarray, log_std: np.ndarray
) -> tuple[np.ndarray, float]:
    spread = log_std.sum() + len(log_std) * math.log(2 * math.pi) / 2
    squares = np.square((actions - means) / np.exp(log_std)).sum(axis=1)
    return -squares / 2 - spread, spread + len(log_std) / 2


def _in_torch(network: Network, update: Update, chosen: np.ndarray, eager: Any) -> Any:
    sequences = update.sequences
    places, memory = sequences.places[:1, chosen], sequences.memory[:, chosen]
    batch = Minibatch(places, sequences.starts[places], np.empty(0), np.empty(0), memory)
    return eager.assess(network, update.scaling, sequences.experience, batch)


def assess(
    network: Network, update: Update, is_discrete: bool, clip: float, eager: Any = None
) -> dict[str, float]:
    """Compute the losses, entropy and KL after an update, on a sample of its rollout."""
    sequences, experience = update.sequences, update.sequences.experience
    usable = np.flatnonzero(sequences.counted[0])
    if not len(usable):
        return {"learning_rate": update.learning_rate}
    chosen = usable[np.linspace(0, len(usable) - 1, min(_SAMPLE, len(usable))).astype(int)]
    places = sequences.places[0, chosen]
    actions, returns = experience.actions[places], experience.returns[places]
    if eager:
        log_probs, entropy, values = _in_torch(network, update, chosen, eager)
    else:
        outputs, values = _forward(network, update, chosen)
        log_probs, entropy = (
            _softmax(outputs, actions)
            if is_discrete
            else _gaussian(outputs, actions, network.weights[: outputs.shape[1]])
        )
    log_ratio = log_probs - experience.log_probs[places]
    ratio, advantages = np.exp(log_ratio), sequences.advantages[places]
    scaled = (advantages - advantages.mean()) / (max(advantages.std(), sequences.floor) + 1e-8)
    gain = np.minimum(ratio * scaled, ratio.clip(1 - clip, 1 + clip) * scaled)
    return {
        "policy_loss": -gain.mean(),
        "value_loss": np.square(values - returns).mean(),
        "entropy": entropy,
        "learning_rate": update.learning_rate,
        "kl": (ratio - 1 - log_ratio).mean(),
        "clip_fraction": (abs(ratio - 1) > clip).mean(),
        "explained_variance": 1 - advantages.var() / returns.var() if returns.var() else math.nan,
    }

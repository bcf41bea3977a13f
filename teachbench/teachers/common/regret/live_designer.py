"""A recurrent policy that decides a maze's cells during play, and learns by PPO."""

import math
from typing import Any

import numpy as np
import torch
from torch import nn

from teachbench.interfaces import CELL_KINDS, UNDECIDED, Sight
from teachbench.state import Stateful
from teachbench.tasks import draw_seed
from teachbench.teachers.common.regret.designer import head, seeded, standardised

_LAMBDA, _CLIP, _MAX_GRAD_NORM, _VALUE_WEIGHT, _MINIBATCHES = 0.95, 0.2, 0.5, 0.5, 4
_LOG_PRIOR = torch.tensor([0.485, 0.485, 0.01, 0.01, 0.01]).log()  # Of CELL_KINDS.
_PLANES = torch.arange(UNDECIDED + 1)[:, None]
_STATUS = 12  # A Sight's, and the student's value.
_MASKED = -1e9


class _Network(nn.Module):
    """The view and the status feed an LSTM, with heads for the action's logits and the value."""

    def __init__(self, size: str, view: int) -> None:
        super().__init__()
        if size == "paper":
            features, units = 32 * (view - 2) ** 2, 256
            image = nn.Unflatten(1, (len(_PLANES), view, view))
            self.encoder = nn.Sequential(image, nn.Conv2d(len(_PLANES), 32, 3), nn.Flatten())
        else:
            features = units = 32
            self.encoder = nn.Sequential(nn.Linear(len(_PLANES) * view**2, features))
        self.norm = nn.LayerNorm(features)
        self.core = nn.LSTM(features + _STATUS, units, batch_first=True)
        self.actor, self.critic = head(units, view**2 + len(CELL_KINDS), 0.01), head(units, 1, 1.0)
        # Begin at the prior. With uniform kinds, nearly every goal would lie in the first view.
        self.actor.get_parameter("2.bias").data[view**2 :] = _LOG_PRIOR

    def encode(self, views: torch.Tensor, status: torch.Tensor) -> torch.Tensor:
        planes = (views.flatten(0, -2)[:, None] == _PLANES).flatten(1).float()
        features = self.norm(self.encoder(planes)).relu()
        return torch.cat([features.view(*status.shape[:-1], -1), status], dim=-1)

    def forward(self, views: torch.Tensor, status: torch.Tensor) -> torch.Tensor:
        return self.core(self.encode(views, status))[0]


class LiveDesigner(Stateful):
    """DEGen's designer. A *tick* is a decision on one cell, or a step of the student.

    `begin`, the ticks and `learn` all fall within one call of the teacher, so no tick is stored.
    """

    state_fields = "rng size view network optimiser"
    transient = ("memory", "clocks", "ticks")

    def __init__(self, size: str, seed: int) -> None:
        self.size, self.rng = size, np.random.default_rng(seed)
        self._build(5)

    def _build(self, view: int) -> None:
        self.view = view
        self.network = seeded(lambda: _Network(self.size, view), draw_seed(self.rng))
        self.optimiser = torch.optim.Adam(self.network.parameters(), eps=1e-5, fused=True)

    def set_state(self, state: dict[str, Any]) -> None:
        self._build(state.get("view", self.view))
        super().set_state(state)

    def begin(self, levels: int) -> None:
        """Forget the last batch of levels."""
        self.memory = torch.zeros(2, levels, self.network.core.hidden_size)
        self.clocks = np.zeros(levels, int)
        self.ticks: list[tuple[np.ndarray, ...]] = []

    @torch.no_grad()
    def tick(self, sight: Sight, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Advance these slots' memories, and draw a cell and its kind for each."""
        slots, cells = sight.slots, sight.views.shape[1]
        if cells != self.view**2:  # A space does not say how far the student sees.
            self._build(math.isqrt(cells))
        network, rows = self.network, torch.from_numpy(slots)
        status = np.column_stack([sight.status, values]).astype(np.float32)
        seen = network.encode(torch.from_numpy(sight.views), torch.from_numpy(status))
        state = torch.lstm_cell(seen, self.memory[:, rows].unbind(), *network.core.all_weights[0])
        self.memory[:, rows] = torch.stack(state)
        masks = np.hstack([sight.views == UNDECIDED, sight.allowed])
        noisy = network.actor(state[0]).numpy() + self.rng.gumbel(size=masks.shape)
        noisy[~masks] = _MASKED
        places, kinds = noisy[:, :cells].argmax(axis=1), noisy[:, cells:].argmax(axis=1)
        self.ticks.append((slots, self.clocks[slots], sight.views, status, masks, places, kinds))
        self.clocks[slots] += 1
        return places, kinds

    def _rollout(self) -> list[torch.Tensor]:
        """Return views, status, masks, places and kinds, each of shape (levels, ticks, ...)."""
        slots, times, *columns = map(np.concatenate, zip(*self.ticks, strict=True))
        shape = slots.max() + 1, times.max() + 1
        padded = [np.zeros((*shape, *each.shape[1:]), each.dtype) for each in columns]
        for into, column in zip(padded, columns, strict=True):
            into[slots, times] = column
        return [*map(torch.from_numpy, padded)]

    def learn(
        self, step_rewards: np.ndarray, *, gamma: float, rate: float, entropy: float, epochs: int
    ) -> None:
        """Update once, from a reward for each step of the student, of shape (levels, steps)."""
        views, status, masks, places, kinds = self._rollout()
        cells, network = self.view**2, self.network
        is_real = torch.arange(views.shape[1]) < torch.from_numpy(self.clocks[: len(views), None])
        placed = masks[..., :cells].any(dim=2)
        rewards = np.zeros(placed.shape, np.float32)
        rewards[(is_real & ~placed).roll(-1, 1).numpy()] = step_rewards.ravel()  # The tick before.

        def evaluate(rows: Any) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
            """Return each placement's log-probability and bonus, and every tick's value."""
            features, chosen = network(views[rows], status[rows]), placed[rows]
            logits = network.actor(features[chosen]).masked_fill(~masks[rows][chosen], _MASKED)
            where, what = logits[:, :cells].log_softmax(1), logits[:, cells:].log_softmax(1)
            each = torch.arange(len(logits))
            log_probs = where[each, places[rows][chosen]] + what[each, kinds[rows][chosen]]
            bonus = -(where.exp() * where).sum(1) - (what.exp() * (what - _LOG_PRIOR)).sum(1)
            return log_probs, bonus, network.critic(features)[..., 0] * is_real[rows]

        old_log_probs = torch.zeros(placed.shape)
        with torch.no_grad():
            old_log_probs[placed], _, values = evaluate(slice(None))
        advantages = torch.from_numpy(_advantages(rewards, values.numpy(), gamma))
        targets = advantages + values
        self.optimiser.param_groups[0]["lr"] = rate
        for _ in range(epochs):
            order = torch.from_numpy(self.rng.permutation(len(views)))
            for rows in order.chunk(_MINIBATCHES):
                log_probs, bonus, values = evaluate(rows)
                ratio = (log_probs - old_log_probs[rows][placed[rows]]).exp()
                gains = standardised(advantages[rows][placed[rows]])
                gain = torch.minimum(ratio * gains, ratio.clamp(1 - _CLIP, 1 + _CLIP) * gains)
                error = (values - targets[rows])[is_real[rows]].square().mean()
                self.optimiser.zero_grad()
                (_VALUE_WEIGHT * error - (gain + entropy * bonus).mean()).backward()
                nn.utils.clip_grad_norm_(network.parameters(), _MAX_GRAD_NORM)
                self.optimiser.step()


def _advantages(rewards: np.ndarray, values: np.ndarray, gamma: float) -> np.ndarray:
    """Compute GAE over ticks. Both arrays are 0 after a level's last tick."""
    advantages = rewards - values
    advantages[:, :-1] += gamma * values[:, 1:]
    for tick in reversed(range(values.shape[1] - 1)):
        advantages[:, tick] += gamma * _LAMBDA * advantages[:, tick + 1]
    return advantages

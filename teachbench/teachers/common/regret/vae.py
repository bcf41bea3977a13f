"""CLUTR's model of levels: a recurrent VAE over a designer's choices, trained once and cached."""

import hashlib
import io
import math
import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import nn

from teachbench.cache import cache_root
from teachbench.teachers.common.regret.designer import seeded

LATENT_BOUND = 4.0
_BATCH, _DROPOUT, _RECONSTRUCTION_WEIGHT = 32, 0.3, 79.0
# Like a published checkpoint, the model is the same in every run.
_SEED = 0


class Shape(NamedTuple):
    embedding: int
    encoder: int
    decoder: int
    latent: int
    learning_rate: float


SHAPES = {"small": Shape(32, 32, 64, 16, 5e-3), "paper": Shape(300, 600, 800, 64, 5e-5)}


class Language(NamedTuple):
    """Sequences of `length` tokens, or with `walls` up to that: sorted walls, goal and agent."""

    tokens: int
    length: int
    walls: bool

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Random sequences, each ended and padded by the extra token."""
        rows = np.full((count, self.length + 1), self.tokens)
        for row in rows:
            if self.walls:
                length = rng.integers(2, min(self.length, self.tokens) + 1)
                row[:length] = rng.permutation(self.tokens)[:length]
                row[: length - 2].sort()
            else:
                row[:-1] = rng.integers(self.tokens, size=self.length)
        return rows

    def complete(self, row: list[int], rng: np.random.Generator) -> list[int]:
        """A decoded row as exactly `length` choices. What is missing is drawn at random."""
        made = row[: row.index(self.tokens)] if self.tokens in row else row
        missing = max(0, (2 if self.walls else self.length) - len(made))
        made = made + rng.integers(self.tokens, size=missing).tolist()
        # A wall built twice is one wall, and one on the goal's cell is none.
        return made[:1] * (self.length - len(made)) + made


class LevelVae(nn.Module):
    def __init__(self, language: Language, shape: Shape) -> None:
        super().__init__()
        self.language, self.end = language, language.tokens
        self.embedding = nn.Embedding(language.tokens + 1, shape.embedding).requires_grad_(False)
        self.highways = nn.ModuleList(
            nn.Linear(shape.embedding, 2 * shape.embedding) for _ in range(2)
        )
        self.encoder = nn.LSTM(shape.embedding, shape.encoder, batch_first=True, bidirectional=True)
        self.posterior = nn.Linear(2 * shape.encoder, 2 * shape.latent)
        self.decoder = nn.LSTM(shape.embedding + shape.latent, shape.decoder, 2, batch_first=True)
        self.output = nn.Linear(shape.decoder, language.tokens + 1)
        self._amplify()

    @torch.no_grad()
    def _amplify(self) -> None:
        """From torch's first weights, a row's signal fades so much that learning stalls."""
        lstms = self.encoder, self.decoder
        for name, weights in (named for lstm in lstms for named in lstm.named_parameters()):
            if name.startswith("weight_ih"):
                weights.normal_(std=(1 if name == "weight_ih_l0" else 2) / weights.shape[1] ** 0.5)
            elif name.startswith("bias_ih"):
                weights.view(4, -1)[1] = 1  # The forget gate.
        self.output.weight.normal_(std=2 / self.output.in_features**0.5)
        self.posterior.bias.view(2, -1)[1] = -6  # The log-variance.

    def encode(self, rows: torch.Tensor) -> tuple[torch.Tensor, ...]:
        """The mean and log-variance of each row's latent point, before it is squashed."""
        words = self.embedding.weight
        for highway in self.highways:
            changed, gate = highway(words).chunk(2, dim=1)
            words = torch.lerp(words, changed.relu(), gate.sigmoid())
        forwards, backwards = self.encoder(nn.functional.embedding(rows, words))[0].chunk(2, dim=2)
        ends = (rows != self.end).sum(dim=1)
        summary = torch.cat([forwards[torch.arange(len(rows)), ends], backwards[:, 0]], dim=1)
        return self.posterior(summary).chunk(2, dim=1)

    def loss(self, rows: torch.Tensor, kl_weight: float, noise: torch.Generator) -> torch.Tensor:
        mean, log_variance = self.encode(rows)
        spread = (log_variance / 2).exp() * torch.randn(mean.shape, generator=noise)
        points = LATENT_BOUND * (mean + spread).tanh()
        previous = self.embedding(rows.roll(1, dims=1))  # The end token also starts a row.
        kept = torch.rand(previous.shape, generator=noise) >= _DROPOUT
        inputs = [previous * kept / (1 - _DROPOUT), points[:, None].expand(-1, rows.shape[1], -1)]
        states, _ = self.decoder(torch.cat(inputs, dim=2))
        counted = torch.arange(rows.shape[1]) <= (rows != self.end).sum(dim=1, keepdim=True)
        surprise = nn.functional.cross_entropy(self.output(states[counted]), rows[counted])
        divergence = 0.5 * (mean.square() + log_variance.exp() - 1 - log_variance).sum(1).mean()
        return _RECONSTRUCTION_WEIGHT * surprise + kl_weight * divergence

    @torch.no_grad()
    def decode(self, points: torch.Tensor) -> list[list[int]]:
        """The likeliest token at every step."""
        token, memory, rows = torch.full((len(points), 1), self.end), None, []
        for _ in range(self.language.length):
            inputs = torch.cat([self.embedding(token), points[:, None]], dim=2)
            states, memory = self.decoder(inputs, memory)
            token = self.output(states).argmax(dim=2)
            rows.append(token)
        return torch.cat(rows, dim=1).tolist()


def trained_vae(language: Language, shape: Shape, iterations: int) -> LevelVae:
    """The same weights, whether they come from the cache or are trained now."""
    vae = seeded(lambda: LevelVae(language, shape), _SEED)
    path = _cache_path(language, shape, iterations)
    weights = _read(path)
    if weights and weights.keys() == vae.state_dict().keys():
        vae.load_state_dict(weights)
    else:
        _train(vae, shape.learning_rate, iterations)
        _write(path, vae)
    return vae


def _train(vae: LevelVae, learning_rate: float, iterations: int) -> None:
    rng, noise = np.random.default_rng(_SEED), torch.Generator().manual_seed(_SEED)
    optimiser = torch.optim.Adam(vae.parameters(), learning_rate, fused=True)
    hurry = max(1, 7000 / iterations)  # The paper's KL weight rises over 7,000 iterations.
    for iteration in range(iterations):
        kl_weight = (1 + math.tanh((iteration * hurry - 3500) / 1000)) / 2
        optimiser.zero_grad()
        vae.loss(torch.from_numpy(vae.language.draw(_BATCH, rng)), kl_weight, noise).backward()
        optimiser.step()


def _cache_path(*recipe: object) -> Path:
    """Named after all that the weights depend on, down to the order of torch's sums."""
    platform = (
        *(np.__version__, torch.__version__),
        *(torch.backends.cpu.get_cpu_capability(), torch.get_num_threads()),
    )
    digest = hashlib.sha256(repr((recipe, platform)).encode() + Path(__file__).read_bytes())
    return cache_root() / f"clutr-{digest.hexdigest()[:16]}.npz"


def _read(path: Path) -> dict[str, torch.Tensor] | None:
    try:
        with np.load(io.BytesIO(path.read_bytes()), allow_pickle=False) as arrays:
            if arrays.zip.testzip():  # NumPy may stop short of a checksum.
                return None
            return {name: torch.from_numpy(arrays[name]) for name in arrays}
    except Exception:  # A damaged zip can raise nearly anything, and is trained again.
        return None


def _write(path: Path, vae: LevelVae) -> None:
    partial = path.with_suffix(f".{os.getpid()}.npz")
    with suppress(OSError):  # On a full disk, the next run trains it again.
        np.savez(partial, **{name: item.numpy() for name, item in vae.state_dict().items()})
        partial.replace(path)
    partial.unlink(missing_ok=True)

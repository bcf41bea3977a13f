"""A causal transformer of one block."""

import torch
from torch import Tensor, nn

WIDTH, HEADS = 32, 2


class Transformer(nn.Module):
    """Pre-norm attention and a perceptron, with learned positions."""

    def __init__(self, tokens: int, context: int, outputs: int) -> None:
        super().__init__()
        self.tokens, self.places = nn.Embedding(tokens, WIDTH), nn.Embedding(context, WIDTH)
        self.attend = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 3 * WIDTH))
        self.mix = nn.Linear(WIDTH, WIDTH)
        self.perceptron = nn.Sequential(
            nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 8 * WIDTH), nn.ReLU(), nn.Linear(8 * WIDTH, WIDTH)
        )
        self.head = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, outputs))

    def inputs(self) -> Tensor:
        """Return the embedding, query, key and value of each token in each place.

        In the first block they depend on nothing else, so a table replaces a cache of keys.
        """
        embedded = self.tokens.weight[:, None] + self.places.weight
        return torch.cat([embedded, self.attend(embedded)], dim=-1)

    def forward(self, contexts: Tensor, places: Tensor, inputs: Tensor) -> Tensor:
        """Return, for each context, the logits of the token that follows its place."""
        rows, every = len(contexts), torch.arange(contexts.shape[1])
        entries, table = contexts * len(every) + every, inputs.flatten(0, 1)
        own = nn.functional.embedding(entries[torch.arange(rows), places], table[:, : 2 * WIDTH])
        others = nn.functional.embedding(entries, table[:, 2 * WIDTH :].contiguous())
        keys, values = others.view(rows, len(every), 2, HEADS, -1).permute(2, 0, 3, 1, 4)
        attended = nn.functional.scaled_dot_product_attention(
            own[:, WIDTH:].view(rows, HEADS, 1, -1),
            keys,
            values,
            attn_mask=(every <= places[:, None])[:, None, None],
        )
        stream = own[:, :WIDTH] + self.mix(attended.reshape(rows, WIDTH))
        return self.head(stream + self.perceptron(stream))

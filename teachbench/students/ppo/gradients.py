"""The layers of `network` in NumPy, with their backward passes written out.

Each layer reads its PyTorch twin's weights and writes its gradients, in shared memory. `backward`
takes the slope of the loss with respect to the outputs of the latest `forward`, and returns the
slope with respect to its inputs. Both may overwrite what they are given.
"""

from typing import Any

import numpy as np
from torch import nn

import teachbench.students.ppo.network as network
from teachbench.students.ppo.preprocessing import HEADINGS


def views(parameter: Any) -> tuple[np.ndarray, np.ndarray]:
    """A parameter's values and its gradient."""
    return parameter.detach().numpy(), parameter.grad.numpy()


def _column_sums(rows: np.ndarray) -> np.ndarray:
    return np.ones(rows.shape[-2], np.float32) @ rows  # Several times as fast as `sum`.


class Linear:
    def __init__(self, twin: network.Linear, first: bool) -> None:
        """Nothing needs the slope of the inputs of a `first` layer."""
        self.weight, self.weight_gradient = views(twin.weight)
        self.bias, self.bias_gradient = views(twin.bias)
        self.first = first

    def forward(self, inputs: np.ndarray) -> np.ndarray:
        self.inputs = inputs
        outputs = inputs @ self.weight
        outputs += self.bias
        return outputs

    def backward(self, slope: np.ndarray) -> Any:
        np.matmul(self.inputs.T, slope, out=self.weight_gradient)
        self.bias_gradient[:] = _column_sums(slope)
        return None if self.first else np.dot(slope, self.weight.T.copy())


class Tanh:
    def forward(self, inputs: np.ndarray) -> np.ndarray:
        self.outputs = np.tanh(inputs, out=inputs)
        return self.outputs

    def backward(self, slope: np.ndarray) -> np.ndarray:
        squares = np.square(self.outputs, out=self.outputs)
        slope *= np.subtract(1, squares, out=squares)
        return slope


class ReLU:
    def forward(self, inputs: np.ndarray) -> np.ndarray:
        self.outputs = np.maximum(inputs, 0, out=inputs)
        return self.outputs

    def backward(self, slope: np.ndarray) -> np.ndarray:
        slope *= self.outputs > 0
        return slope


class ImageEncoder:
    def __init__(self, twin: network.ImageEncoder) -> None:
        self.patches = twin.patches
        self.convolution = Linear(twin.convolution, first=True)
        self.heading = Linear(twin.heading, first=True)

    def forward(self, inputs: np.ndarray) -> np.ndarray:
        patches = inputs.take(self.patches, axis=1).reshape(-1, self.patches.shape[1])
        self.image = np.maximum(self.convolution.forward(patches), 0).reshape(len(inputs), -1)
        return np.concatenate([self.image, self.heading.forward(inputs[:, -HEADINGS:])], axis=1)

    def backward(self, slope: np.ndarray) -> None:
        image, heading = np.split(slope, [self.image.shape[1]], axis=1)
        self.heading.backward(heading)
        image = image * (self.image > 0)
        self.convolution.backward(image.reshape(-1, len(self.convolution.bias)))


class Sequential:
    def __init__(self, twin: nn.Sequential, first: bool) -> None:
        self.layers: list[Any] = []
        for layer in twin:
            if isinstance(layer, network.Linear):
                self.layers.append(Linear(layer, first and not self.layers))
            elif isinstance(layer, network.ImageEncoder):
                self.layers.append(ImageEncoder(layer))
            else:
                self.layers.append(Tanh() if isinstance(layer, nn.Tanh) else ReLU())

    def forward(self, inputs: np.ndarray) -> np.ndarray:
        for layer in self.layers:
            inputs = layer.forward(inputs)
        return inputs

    def backward(self, slope: Any) -> Any:
        for layer in reversed(self.layers):
            slope = layer.backward(slope)
        return slope


class Gates:
    """A linear layer whose outputs are four contiguous blocks, of shape (4, rows, size)."""

    def __init__(self, twin: network.Linear) -> None:
        self.weight, self.weight_gradient = map(self._blocks, views(twin.weight))
        self.bias, self.bias_gradient = map(self._blocks, views(twin.bias))

    @staticmethod
    def _blocks(array: np.ndarray) -> np.ndarray:
        return array.reshape(-1, 4, array.shape[-1] // 4).swapaxes(0, 1)


class LSTM:
    def __init__(self, twin: network.LSTM, first: bool) -> None:
        self.from_input, self.from_hidden = Gates(twin.from_input), Gates(twin.from_hidden)
        self.first = first

    def forward(
        self, inputs: np.ndarray, starts: np.ndarray, memory: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The outputs, and the memory after the last step."""
        gates = inputs @ self.from_input.weight
        gates += self.from_input.bias + self.from_hidden.bias
        gates = gates.reshape(4, *starts.shape, -1)
        # What each step began with, then the tanh of its new cell, and its output.
        trace = np.empty_like(gates)
        hidden, cell = memory
        for t, wiped in enumerate(starts):
            now, before = gates[:, t], trace[:2, t]
            before[0], before[1] = hidden, cell
            before[:, wiped] = 0
            now += before[0] @ self.from_hidden.weight
            sigmoids = now[:3]
            sigmoids *= 0.5  # sigmoid(x) = (1 + tanh(x / 2)) / 2
            np.tanh(now, out=now)
            sigmoids *= 0.5
            sigmoids += 0.5
            cell = now[1] * before[1]
            cell += now[0] * now[3]
            hidden = np.multiply(now[2], np.tanh(cell, out=trace[2, t]), out=trace[3, t])
        self.saved = inputs, starts, gates, trace
        return trace[3].reshape(len(inputs), -1), np.array([hidden, cell])

    def backward(self, slope: np.ndarray) -> Any:
        inputs, starts, gates, trace = self.saved
        slope = slope.reshape(trace[3].shape)
        to_hidden = self.from_hidden.weight.swapaxes(1, 2).copy()
        hidden_slope, cell_slope = np.zeros_like(trace[:2, 0])
        for t in reversed(range(len(starts))):
            now, squashed = gates[:, t], trace[2, t]
            write, keep, read, candidate = now
            hidden_slope += slope[t]
            cell_slope += hidden_slope * (read - trace[3, t] * squashed)
            through = 1 - now  # With `now`, it gives each gate's own derivative.
            through[0] *= cell_slope * candidate
            through[1] *= cell_slope * trace[1, t]
            through[2] *= hidden_slope * squashed
            through[3] *= cell_slope * write
            cell_slope *= keep
            candidate += 1
            now *= through  # The gates give way to their slopes.
            hidden_slope = (now @ to_hidden).sum(axis=0)
            hidden_slope[starts[t]] = cell_slope[starts[t]] = 0
        slopes = gates.reshape(4, len(inputs), -1)
        sums = _column_sums(slopes)[:, None]
        for layer, given in (self.from_input, inputs), (self.from_hidden, trace[0]):
            np.matmul(given.reshape(len(inputs), -1).T, slopes, out=layer.weight_gradient)
            layer.bias_gradient[:] = sums
        return None if self.first else (slopes @ self.from_input.weight.swapaxes(1, 2)).sum(axis=0)


class ActorCritic:
    def __init__(self, twin: network.ActorCritic) -> None:
        bare = len(twin.encoder) == 0
        self.encoder = Sequential(twin.encoder, first=True)
        self.lstm = LSTM(twin.lstm, first=bare) if twin.lstm else None
        self.actor = Sequential(twin.actor, first=bare and not twin.lstm)
        self.critic = Sequential(twin.critic, first=bare and not twin.lstm)
        self.log_std, self.log_std_gradient = views(twin.log_std)

    def features(
        self, inputs: np.ndarray, starts: np.ndarray, memory: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """What the actor and the critic are given, and the memory after the last step."""
        features = self.encoder.forward(inputs)
        return self.lstm.forward(features, starts, memory) if self.lstm else (features, memory)

    def values(self, features: np.ndarray) -> np.ndarray:
        return self.critic.forward(features)[:, 0]

    def backward(self, output_slope: np.ndarray, value_slope: np.ndarray) -> None:
        slope = self.actor.backward(output_slope)
        from_critic = self.critic.backward(value_slope[:, None])
        if slope is not None:
            slope += from_critic
            self.encoder.backward(self.lstm.backward(slope) if self.lstm else slope)

"""SAC's networks, with a hand-written backward pass, since autograd is slow at this size."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn


class ReluNetwork(nn.Module):
    """A ReLU network with Glorot-uniform weights and zero biases."""

    def __init__(
        self, sizes: Sequence[int], generator: torch.Generator, device: torch.device
    ) -> None:
        super().__init__()
        self.layers: list[list[Tensor]] = []
        for index, (inputs, outputs) in enumerate(pairwise(sizes)):
            weight = nn.init.xavier_uniform_(torch.empty(inputs, outputs), generator=generator)
            self.layers.append([])
            for name, initial in (("weight", weight), ("bias", torch.zeros(outputs))):
                parameter = nn.Parameter(initial.to(device), requires_grad=False)
                parameter.grad = torch.zeros_like(parameter)
                self.register_parameter(f"{name}{index}", parameter)
                self.layers[-1].append(parameter)

    def trace(self, inputs: Tensor) -> list[Tensor]:
        """Return the inputs, followed by each layer's activations."""
        trace = [inputs]
        for weight, bias in self.layers:
            outputs = torch.addmm(bias, trace[-1], weight)
            trace.append(outputs.relu_() if len(trace) < len(self.layers) else outputs)
        return trace

    def forward(self, inputs: Tensor) -> Tensor:
        return self.trace(inputs)[-1]

    def _backward(self, trace: list[Tensor], gradient: Tensor) -> list[Tensor]:
        """Return the gradient before each layer's activation, given that at the outputs."""
        gradients = [gradient]
        for (weight, _), hidden in zip(self.layers[:0:-1], trace[-2:0:-1], strict=True):
            # Zero where the ReLU gave zero, and several times faster than a mask.
            gradients.append(torch.ops.aten.threshold_backward(gradients[-1] @ weight.T, hidden, 0))
        return gradients[::-1]

    def set_gradients(self, trace: list[Tensor], gradient: Tensor) -> None:
        """Fill each weight's `grad`, for a loss with this gradient at the outputs."""
        gradients = self._backward(trace, gradient)
        for (weight, bias), inputs, each in zip(self.layers, trace[:-1], gradients, strict=True):
            torch.mm(inputs.T, each, out=weight.grad)
            torch.sum(each, dim=0, out=bias.grad)

    def input_gradient(self, trace: list[Tensor]) -> Tensor:
        """Return the gradient of a network's single output with respect to its inputs."""
        return self._backward(trace, torch.ones_like(trace[-1]))[0] @ self.layers[0][0].T

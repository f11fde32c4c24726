"""One step of Adam for a whole stack of networks.

The gradients are written out by hand into buffers that are made once. For networks this small,
autograd and allocation would cost several times the arithmetic.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from tidyeval_cd.learning.network_setting import NetworkSetting
from tidyeval_cd.learning.networks import Networks, activate

_ADAM: dict[str, Any] = {"beta1": 0.9, "beta2": 0.999, "eps": 1e-7, "amsgrad": False, "maximize": False}
_SLOPES: dict[str, Callable[..., Tensor]] = {
    "relu": partial(torch.ops.aten.threshold_backward.grad_input, threshold=0),
    "tanh": torch.ops.aten.tanh_backward.grad_input,
}
# Below this many weights in a layer, a batched matrix product on the CPU is mostly overhead.
_SMALL_LAYER = 48


class Descent:
    """The weights of networks in training, with Adam's moments.

    All networks see the same rows in a step, so their first layers are one matrix product. Values
    are laid out as networks by units by rows.
    """

    def __init__(self, networks: Networks, setting: NetworkSetting, rows: int, dropout: torch.Generator) -> None:
        self.setting, self.rows, self.dropout = setting, rows, dropout
        self.steps = torch.zeros((), dtype=torch.float32, device=dropout.device)
        tensor = partial(torch.tensor, device=dropout.device)
        # The first layer's bias is the weight of a last input that is always 1.
        parts = [tensor(np.concatenate([networks.weights[0], networks.biases[0][..., None]], axis=2))]
        for weight, bias in zip(networks.weights[1:], networks.biases[1:], strict=True):
            parts += [tensor(weight), tensor(bias[..., None])]
        self._allocate([part.shape for part in parts])
        for view, part in zip(self._split(self.values), parts, strict=True):
            view.copy_(part)

    def _allocate(self, shapes: list[torch.Size]) -> None:
        zeros = partial(torch.zeros, dtype=torch.float32, device=self.dropout.device)
        self.shapes = shapes
        size = sum(shape.numel() for shape in shapes)
        self.values, self.mean, self.square, self.gradient = (zeros(size) for _ in range(4))
        first, *later = self._split(self.values)
        first_gradient, *later_gradients = self._split(self.gradient)
        self.first, self.first_gradient = first.flatten(0, 1), first_gradient.flatten(0, 1).T
        self.first_output = zeros(len(self.first), self.rows)
        self.first_hidden = self.first_output.view(*first.shape[:2], self.rows)
        self.layers = [
            _Layer(later[i], later[i + 1], later_gradients[i], later_gradients[i + 1], self.rows)
            for i in range(0, len(later), 2)
        ]
        self.drop_rates = [*self.setting.dropout, *[0.0] * len(self.layers)][: len(self.layers)]
        self.is_shallow = self.setting.activation == "relu" and self.drop_rates == [0] and later[0].shape[1] == 1

    def _split(self, flat: Tensor) -> list[Tensor]:
        """View a flat buffer as one array per weight and bias, networks first."""
        first, *later = flat.split([shape.numel() for shape in self.shapes])
        count, units, inputs = self.shapes[0]
        # Stored inputs first: the product that gives its gradient is then up to five times faster.
        views = [first.view(inputs, count, units).permute(1, 2, 0)]
        return views + [part.view(shape) for part, shape in zip(later, self.shapes[1:], strict=True)]

    def keep(self, which: NDArray[np.intp]) -> None:
        """Go on with these networks alone."""
        index = torch.tensor(which, device=self.values.device)
        kept = [[part[index] for part in self._split(flat)] for flat in (self.values, self.mean, self.square)]
        self._allocate([part.shape for part in kept[0]])
        for flat, parts in zip((self.values, self.mean, self.square), kept, strict=True):
            for view, part in zip(self._split(flat), parts, strict=True):
                view.copy_(part)

    def networks(self) -> Networks:
        """View the weights as they are now."""
        first, *later = (part.numpy() for part in self._split(self.values.cpu()))
        weights = [first[..., :-1], *later[::2]]
        biases = [first[..., -1], *(bias[..., 0] for bias in later[1::2])]
        return Networks(weights, biases, self.setting.activation)

    def step(self, inputs: Tensor, targets: Tensor, weights: Tensor, errors: Tensor) -> None:
        """Descend the weighted sum of cross-entropies, and leave probabilities minus targets in `errors`.

        `inputs` is features by rows, `targets` and `errors` are networks by outputs by rows, and
        `weights` is networks by 1 by rows.
        """
        activation = self.setting.activation
        torch.mm(self.first, inputs, out=self.first_output)
        values, trail = self.first_hidden, []
        for layer, rate in zip(self.layers, self.drop_rates, strict=True):
            hidden = activate(values, activation)
            kept = self._kept_units(hidden, rate) if rate else None
            passed = hidden if kept is None else hidden * kept
            trail.append((layer, hidden, kept, passed))
            values = layer.forward(passed).add_(layer.bias)
        torch.sub(values.sigmoid_() if values.shape[1] == 1 else values.softmax(1), targets, out=errors)

        slope = torch.mul(errors, weights, out=values)
        if self.is_shallow:
            self._find_shallow_gradients(slope, inputs)
        else:
            self._find_gradients(slope, inputs, trail)
        self._update()

    def _find_gradients(self, slope: Tensor, inputs: Tensor, trail: list[Any]) -> None:
        for layer, hidden, kept, passed in reversed(trail):
            layer.find_gradients(slope, passed)
            slope = layer.backward(slope)
            if kept is not None:
                slope.mul_(kept)
            slope = _SLOPES[self.setting.activation](slope, hidden, grad_input=hidden)
        torch.mm(inputs, self.first_output.T, out=self.first_gradient)

    def _find_shallow_gradients(self, slope: Tensor, inputs: Tensor) -> None:
        """For one layer of ReLUs and one output, where the weights can wait until the rows have been summed.

        A unit is linear in the rows on which it is active, so one sum over those gives the gradients on both its sides.
        """
        (layer,) = self.layers
        _SLOPES["relu"](slope, self.first_hidden, grad_input=self.first_hidden)
        sums = torch.mm(inputs, self.first_output.T, out=self.first_gradient)
        torch.sum(sums * self.first.T, 0, out=layer.weight_gradient.view(-1))
        sums.mul_(layer.weight.view(-1))
        torch.sum(slope, 2, keepdim=True, out=layer.bias_gradient)

    def _kept_units(self, hidden: Tensor, rate: float) -> Tensor:
        return torch.empty_like(hidden).uniform_(generator=self.dropout).ge_(rate).div_(1 - rate)

    def _update(self) -> None:
        """torch's Adam in one pass, without the optimiser class, whose bookkeeping would cost more than the step."""
        state: Any = [self.values], [self.gradient], [self.mean], [self.square], [], [self.steps.add_(1)]
        torch._fused_adam_(*state, lr=self.setting.learning_rate, weight_decay=self.setting.weight_decay, **_ADAM)


class _Layer:
    """A layer after the first, in which each network has inputs of its own."""

    def __init__(self, weight: Tensor, bias: Tensor, weight_gradient: Tensor, bias_gradient: Tensor, rows: int) -> None:
        self.weight, self.bias, self.weight_gradient, self.bias_gradient = weight, bias, weight_gradient, bias_gradient
        self.forward, self.backward = _multiplier(weight, rows), _multiplier(weight.mT, rows)
        is_narrow = weight.shape[1] == 1 and weight.shape[2] <= 8
        self.products = weight.new_empty(len(weight), weight.shape[2], rows) if is_narrow else None
        self.single_gradient = weight_gradient[:, 0]

    def find_gradients(self, slope: Tensor, inputs: Tensor) -> None:
        if self.products is None:
            torch.bmm(slope, inputs.mT, out=self.weight_gradient)
        else:
            torch.sum(torch.mul(slope, inputs, out=self.products), 2, out=self.single_gradient)
        torch.sum(slope, 2, keepdim=True, out=self.bias_gradient)


def _multiplier(matrices: Tensor, rows: int) -> Callable[[Tensor], Tensor]:
    """Make the quickest function that multiplies each network's values by its matrix."""
    count, outputs, inputs = matrices.shape
    out = matrices.new_empty(count, outputs, rows)
    if inputs == 1:
        return partial(torch.mul, matrices, out=out)
    if outputs * inputs >= _SMALL_LAYER or not matrices.is_cpu:
        return partial(torch.bmm, matrices, out=out)
    # Each output is a weighted sum of a few rows of the values, which is what an embedding bag is.
    members = torch.arange(count * inputs, device="cpu").view(count, 1, inputs).expand(-1, outputs, -1).flatten()
    starts = torch.arange(count * outputs, device="cpu") * inputs

    def multiply(values: Tensor) -> Tensor:
        table, factors = values.view(-1, rows), matrices.reshape(-1)
        sums = torch.embedding_bag(table, members, starts, per_sample_weights=factors)[0]
        return sums.view(count, outputs, rows)

    return multiply

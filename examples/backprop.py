"""Trains a network of sigmoid layers on one sample, by back-propagation with momentum."""

import numpy as np

from gpuopt import clop

# A work-group for each unit. Its items share the inputs, and then add up their sums.
FORWARD = """
NDRange(item : 0 .. group $ group, j : 0 .. outputs $ 1) {
    local float sums[group];
    float sum = 0;
    for (int i = item; i < inputs; i += group) sum += weights[j, i] * x[i];
    sums[item] = sum;
    float total = reduce!"a + b"(0, sums);
    if (item == 0) y[j] = 1 / (1 + exp(-total));
}
"""

BACKWARD = """
NDRange(i : 0 .. inputs) {
    float sum = 0;
    for (int j = 0; j < outputs; j++) sum += weights[j, i] * errors[j];
    earlier[i] = x[i] * (1 - x[i]) * sum;
}
"""

ADJUST = """
NDRange(j : 0 .. outputs, i : 0 .. inputs) {
    float change = rate * errors[j] * x[i] + momentum * changes[j, i];
    weights[j, i] += change;
    changes[j, i] = change;
}
"""

rate, momentum = 0.3, 0.3


class Layer:
    def __init__(self, inputs, outputs, device=None, group=64):
        self.inputs, self.outputs, self.device, self.group = inputs, outputs, device, group
        weights = np.random.default_rng(inputs).normal(0, inputs**-0.5, (outputs, inputs))
        self.weights = weights.astype(np.float32)
        self.changes = np.zeros_like(self.weights)

    def forward(self, x):
        self.x, y = x, np.empty(self.outputs, np.float32)
        clop.run(FORWARD, device=self.device)
        return y

    def backward(self, errors):
        """Adjusts the weights, and gives the errors of the layer before."""
        earlier = np.empty_like(self.x)
        clop.run(BACKWARD, device=self.device)
        clop.run(ADJUST, device=self.device)
        return earlier


class NumPyLayer(Layer):
    def forward(self, x):
        self.x = x
        return 1 / (1 + np.exp(-self.weights @ x))

    def backward(self, errors):
        earlier = self.x * (1 - self.x) * (errors @ self.weights)
        self.changes = rate * np.outer(errors, self.x) + momentum * self.changes
        self.weights += self.changes
        return earlier


def train(layers, x, target):
    """One step. It gives the squared error before it."""
    for layer in layers:
        x = layer.forward(x)
    errors = x * (1 - x) * (target - x)
    for layer in reversed(layers):
        errors = layer.backward(errors)
    return float(np.square(target - x).sum())


def main(device=None, size=1000):
    random, shapes = np.random.default_rng(0), [(size, size // 10), (size // 10, 4)]
    x, target = random.random(size, np.float32), random.random(4, np.float32)
    ours, theirs = ([kind(*shape, device) for shape in shapes] for kind in (Layer, NumPyLayer))
    losses, expected = ([train(net, x, target) for _ in range(3)] for net in (ours, theirs))
    np.testing.assert_allclose(losses, expected, rtol=1e-3, atol=1e-6)
    for layer, reference in zip(ours, theirs, strict=True):
        np.testing.assert_allclose(layer.weights, reference.weights, atol=1e-5)
    print(f"the error falls from {losses[0]:.4f} to {losses[-1]:.4f}")


if __name__ == "__main__":
    main()

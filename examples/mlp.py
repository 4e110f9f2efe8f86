"""Inference with a multilayer perceptron: one fused call for each layer."""

import itertools

import numpy as np

import cupyx_accel as ca


def make_layers(sizes=(784, 1024, 1024, 10), dtype="float16"):
    random = np.random.default_rng(0)
    return [
        (
            random.normal(0, (2 / inputs) ** 0.5, (inputs, outputs)).astype(dtype),
            random.normal(0, 0.1, outputs).astype(dtype),
        )
        for inputs, outputs in itertools.pairwise(sizes)
    ]


def log_probabilities(x, layers):
    *hidden, (last_weights, last_bias) = layers
    for weights, bias in hidden:
        x = ca.matmul(x, weights, bias=bias, activation="gelu_tanh")
    scores = ca.matmul(x, last_weights, bias=last_bias)
    return scores - ca.logsumexp(scores, axis=1, keepdims=True)


if __name__ == "__main__":
    from array_module import array_module

    xp = array_module()
    layers = [(xp.asarray(weights), xp.asarray(bias)) for weights, bias in make_layers()]
    images = xp.asarray(np.random.default_rng(1).normal(size=(256, 784)).astype("float16"))
    weights, bias = layers[0]
    print(ca.explain(ca.matmul, images, weights, bias=bias, activation="gelu_tanh"))
    print("first classes:", ca.argmax(log_probabilities(images, layers), axis=1)[:8])

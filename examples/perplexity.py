"""The perplexity and the entropy of a language model's scores, with scipy.special.

The program does not mention cupyx_accel. To accelerate it:

    SCIPY_ARRAY_API=1 python -m cupyx_accel run --report examples/perplexity.py
"""

import numpy as np
from scipy.special import logsumexp, softmax


def make_scores(tokens=256, vocabulary=8000):
    """Scores that know nothing, and the tokens that came."""
    random = np.random.default_rng(0)
    return random.random((tokens, vocabulary), np.float32), random.integers(0, vocabulary, tokens)


def expectation(probabilities, scores):
    return (probabilities * scores).sum(axis=1)


def evaluate(scores, tokens):
    log_totals = logsumexp(scores, axis=1)
    surprise = log_totals - np.take_along_axis(scores, tokens[:, None], axis=1)[:, 0]
    entropy = log_totals - expectation(softmax(scores, axis=1), scores)
    return np.exp(surprise.mean()), entropy.mean()


if __name__ == "__main__":
    from array_module import array_module

    perplexity, entropy = evaluate(*map(array_module().asarray, make_scores()))
    print(f"perplexity {float(perplexity):.0f}, entropy {float(entropy):.1f} nats")

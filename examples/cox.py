"""The partial log-likelihood of a Cox proportional-hazards model, without tied times.

The program does not mention cupyx_accel. To accelerate it:

    python -m cupyx_accel run --report examples/cox.py
"""

import numpy as np

TRUE_COEFFICIENTS = np.array([0.8, -0.5, 0.3, 0.0])


def make_cohort(subjects=100_000):
    """Covariates, and whether the event was seen before censoring; sorted by time."""
    random = np.random.default_rng(0)
    covariates = random.standard_normal((subjects, TRUE_COEFFICIENTS.size))
    event_times = random.exponential(np.exp(-covariates @ TRUE_COEFFICIENTS))
    censoring_times = random.exponential(2, subjects)
    order = np.argsort(np.minimum(event_times, censoring_times))
    return covariates[order], (event_times <= censoring_times)[order]


def running_log_total(scores):
    try:
        return np.logaddexp.accumulate(scores)
    except NotImplementedError:
        # Stock CuPy. This underflows where early scores lie far below the greatest.
        shift = scores.max()
        return np.log(np.cumsum(np.exp(scores - shift))) + shift


def log_likelihood(covariates, observed, coefficients):
    scores = (covariates * coefficients).sum(axis=1)
    # At risk at a subject's time are that subject and all later ones.
    log_risks = running_log_total(scores[::-1])[::-1]
    return ((scores - log_risks) * observed).sum()


if __name__ == "__main__":
    from array_module import array_module

    xp = array_module()
    cohort = [xp.asarray(array) for array in make_cohort()]
    for scale in (0.5, 1.0, 1.5):
        value = float(log_likelihood(*cohort, xp.asarray(scale * TRUE_COEFFICIENTS)))
        print(f"{scale} times the true coefficients: log-likelihood {value:.1f}")

"""A scikit-learn pipeline on the GPU, by the array API: scaling, components and a discriminant.

The program does not mention cupyx_accel. To accelerate it:

    SCIPY_ARRAY_API=1 python -m cupyx_accel run --report examples/classifier.py
"""

import numpy as np
import sklearn
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler


def make_samples(count=5000, features=32, classes=4):
    random = np.random.default_rng(0)
    labels = random.integers(0, classes, count)
    samples = random.standard_normal((count, features), np.float32)
    return samples + 2 * random.standard_normal((classes, features), np.float32)[labels], labels


def fit_and_predict(samples, labels):
    pipeline = make_pipeline(
        MinMaxScaler(),
        StandardScaler(),
        PCA(3, svd_solver="covariance_eigh"),
        LinearDiscriminantAnalysis(),
    )
    with sklearn.config_context(array_api_dispatch=True):
        return pipeline.fit(samples, labels).predict(samples)


if __name__ == "__main__":
    from array_module import array_module

    samples, labels = map(array_module().asarray, make_samples())
    print(f"accuracy: {float((fit_and_predict(samples, labels) == labels).mean()):.2f}")

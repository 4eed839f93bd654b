"""A learner of one's own, which experiment.toml lists as "nearest_mean.py:NearestMean"."""

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin


class NearestMean(ClassifierMixin, BaseEstimator):
    """Predicts the class whose mean row is nearest. X holds numbers, and y codes in class order."""

    def __init__(self, power=2):
        self.power = power

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        self.means_ = np.array([np.nanmean(np.asarray(X)[y == k], axis=0) for k in self.classes_])
        return self

    def predict(self, X):
        gaps = np.abs(np.asarray(X)[:, None] - self.means_)
        return self.classes_[np.nansum(gaps**self.power, axis=2).argmin(axis=1)]

"""Predicting a table in one call, from a model or from training rows."""

import os
from typing import Any

from weka_ordinal.base.tags import get_target_name
from weka_ordinal.common.errors import InputError
from weka_ordinal.data.loading.dispatch import load_dataset
from weka_ordinal.model.fit import fit
from weka_ordinal.model.fitted_estimator import is_fitted, wrap_fitted_estimator
from weka_ordinal.model.model import Model, load_model
from weka_ordinal.model.prediction_result import Prediction
from weka_ordinal.model.serialization.archive import is_model_file


def predict(
    train: Any,
    new: Any,
    learner: Any = None,
    *,
    probabilities: bool = False,
    seed: int | None = None,
) -> Prediction:
    """Add predictions to the rows of `new`. Columns match by name, and levels by label.

    A model, or a fitted learner, is used as it is. Any other learner is first
    fitted on `train`, as by `fit`.

    Parameters
    ----------
    train : Model, a model file, a fitted learner, a Dataset, or any source that `load` accepts
    new : a path, a DataFrame, or what `read_table` returns
    learner : estimator or str
        As in `fit`.
    probabilities : bool
        Add a column for each class with its probability, or for each label of a ranking with its
        probability of being first.
    seed : int, optional
        As in `fit`.

    Returns
    -------
    Prediction
        The new rows as a `frame`, which it can `write`, and `scores` if they hold the true class.

    Examples
    --------
    >>> from weka_ordinal import load
    >>> cars = load("car")
    >>> predict(cars, cars.X.tail(2), "osdl").predictions.tolist()
    ['good', 'vgood']
    """
    if isinstance(train, str | os.PathLike) and is_model_file(train):
        train = load_model(train)
    if isinstance(train, Model) or hasattr(train, "fit"):
        if learner is not None or not (isinstance(train, Model) or is_fitted(train)):
            raise InputError("Call predict(model, new), or predict(train, new, learner).")
        model = train if isinstance(train, Model) else wrap_fitted_estimator(train, None)
    elif isinstance(learner, Model):
        model = learner
    elif is_fitted(learner):
        model = wrap_fitted_estimator(
            learner, load_dataset(train, target_name=get_target_name(learner))
        )
    else:
        model = fit(train, learner, seed=seed)
    return model.predictions(new, probabilities=probabilities)

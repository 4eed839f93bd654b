"""OrdinalLearner in the JVM of a Python program, which serves its requests without a worker."""

import hashlib
from contextlib import suppress
from functools import cache
from typing import Any

import cloudpickle
import numpy as np
from sklearn.base import clone

from weka_ordinal.base.external import fit_learner
from weka_ordinal.bridge import jvm
from weka_ordinal.common.errors import InputError
from weka_ordinal.data.training_data import TrainingData
from weka_ordinal.model.record import ModelRecord
from weka_ordinal.plugin.service import PYTHON_PREFIX, Service
from weka_ordinal.registry import make_learner
from weka_ordinal.registry.names import BUILT_IN_LEARNERS


def as_weka(estimator: Any, *, probabilities: bool = False) -> Any:
    """Wrap a learner as Weka's OrdinalLearner, for python-weka-wrapper3 and for Java.

    Parameters
    ----------
    estimator : classifier or str
        A learner's specification, or any estimator. A saved model of a native learner also opens
        in Weka itself. That of another estimator holds a pickle, and opens only in Python.
    probabilities : bool
        Weka takes the most probable class, but an ordinal learner may predict another. By default
        Weka gets the nearest distribution in which that class is the most probable. If this is
        set, it gets the probabilities unchanged.

    Returns
    -------
    weka.classifiers.Classifier

    Examples
    --------
    >>> from weka_ordinal import OSDL
    >>> as_weka(OSDL(balanced=True)).options
    ['-learner', 'osdl balanced=True']
    """
    service, wrapper_class = _start_service()
    classifier = jvm.load_java_class("weka.classifiers.misc.OrdinalLearner")()
    classifier.setLearner(service.register_learner(estimator))
    classifier.setRawProbabilities(probabilities)
    return wrapper_class(jobject=classifier)


class _EmbeddedService(Service):
    """Also serves estimators that have no native specification, and pickles their models."""

    def __init__(self) -> None:
        super().__init__()
        self._estimators: dict[str, Any] = {}

    def register_learner(self, learner: Any) -> str:
        """Return a value of the option -learner that identifies `learner` uniquely."""
        estimator = clone(make_learner(learner))
        with suppress(InputError):
            spec = learner if isinstance(learner, str) else _format_spec(estimator)
            if _list_parameters(super().make_estimator(spec)) == _list_parameters(estimator):
                return spec
        digest = hashlib.sha256(cloudpickle.dumps(estimator)).hexdigest()[:12]
        spec = f"{PYTHON_PREFIX}{type(estimator).__name__}_{digest}"
        self._estimators[spec] = estimator
        return spec

    def make_estimator(self, spec: str) -> Any:
        return self._estimators[spec] if spec in self._estimators else super().make_estimator(spec)

    def fit_estimator(self, estimator: Any, data: TrainingData) -> tuple[Any, list[str]]:
        """Let warnings reach the program, since catching them is not safe in Weka's threads."""
        return fit_learner(estimator, data), []

    def dump_record(self, record: ModelRecord) -> bytes:
        is_native = record.learner not in self._estimators
        return super().dump_record(record) if is_native else cloudpickle.dumps(record)

    def load_record(self, content: bytes) -> ModelRecord:
        is_pickle = content.startswith(b"\x80") and bool(self._estimators)
        return cloudpickle.loads(content) if is_pickle else super().load_record(content)


@cache
def _start_service() -> tuple[_EmbeddedService, Any]:
    """Route Java's requests to this process, and let JPype pass the wrapper's objects to Java."""
    import jpype

    service, worker_class = _EmbeddedService(), jvm.load_java_class("weka_ordinal.Worker")
    worker_class.embeddedService = lambda request: jpype.JByte[:](
        np.frombuffer(service.handle_request(bytes(request)), np.int8)
    )
    wrapper_class = jvm.import_wrapper_module("weka.classifiers").Classifier
    unwrap = jpype.JConversion("weka.classifiers.Classifier", exact=wrapper_class)
    unwrap(lambda _, classifier: classifier.jobject)
    return service, wrapper_class


def _format_spec(estimator: Any) -> str:
    """Return a specification of `estimator`, which the caller must check by parsing it."""
    if command := getattr(estimator, "command", None):
        return command
    class_name = type(estimator).__name__
    if class_name == "Relabelled":
        prefix = "relabelled-absolute" if estimator.loss == "absolute" else "relabelled"
        return f"{prefix}:{_format_spec(estimator.estimator) if estimator.estimator else 'osdl'}"
    name = next((n for n, entry in BUILT_IN_LEARNERS.items() if entry == (class_name, {})), "")
    defaults = _list_parameters(make_learner(name))
    tokens = [name]
    for key, value in estimator.get_params(deep=False).items():
        if hasattr(value, "get_params"):
            tokens.append(f"{key}={_format_spec(value)!r}")
        elif _format_value(value) != defaults.get(key):
            tokens.append(f"{key}={_format_value(value)}")
    return " ".join(tokens)


def _list_parameters(estimator: Any) -> dict[str, Any]:
    parameters = {"": estimator, **estimator.get_params()}
    return {
        key: type(value) if hasattr(value, "get_params") else _format_value(value)
        for key, value in parameters.items()
    }


def _format_value(value: Any) -> str:
    return repr(value.tolist() if isinstance(value, np.ndarray | np.generic) else value)

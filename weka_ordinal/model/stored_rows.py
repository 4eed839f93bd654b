"""Detection of a predictor that stores training rows, for the warning of `Model.save`."""

import re
from collections.abc import Mapping
from types import ModuleType
from typing import Any

from weka_ordinal.common.errors import InputWarning
from weka_ordinal.common.serializable import STORED_TYPES

_ROW_TYPES = ("olm.rule_base", "osdl.examples", "mknn.points", "ranking.neighborhoods")
_SCIKIT_LEARN_ATTRIBUTES = {"n_samples_fit_", "support_vectors_", "X_train_", "X_fit_"}
_WEKA_CLASSES = re.compile(r"\b(OLM|OSDL|IB1|IBk|KStar|LWL)\b")


class StoredRowsWarning(InputWarning):
    """A saved model holds whole training rows."""


def holds_training_rows(predictor: Any) -> bool:
    """Return whether `predictor`, or any model nested in it, is of a type that stores rows."""
    row_types = tuple(STORED_TYPES[name] for name in _ROW_TYPES if name in STORED_TYPES)
    pending, visited = [predictor], set()
    while pending:
        if id(value := pending.pop()) in visited or isinstance(value, type | ModuleType):
            continue
        visited.add(id(value))
        if isinstance(value, STORED_TYPES.get("weka.classifier", ())):
            if _WEKA_CLASSES.search(vars(value)["command"]):
                return True
        elif isinstance(value, list | tuple | Mapping):
            pending += value.values() if isinstance(value, Mapping) else value
        elif attributes := getattr(value, "__dict__", None):
            if isinstance(value, row_types) or _SCIKIT_LEARN_ATTRIBUTES & attributes.keys():
                return True
            pending += attributes.values()
    return False

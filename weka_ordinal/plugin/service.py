"""The operations that OrdinalLearner and MonotoneRelabel request."""

import threading
import warnings
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from io import BytesIO
from typing import Any

import numpy as np
import pandas as pd

from weka_ordinal.base.estimator import Learner
from weka_ordinal.base.external import clone_with_seed, fit_learner
from weka_ordinal.base.routing import supports_sample_weight
from weka_ordinal.base.tags import get_target_name, list_nested_estimators
from weka_ordinal.common.errors import InputError, InputWarning, WekaOrdinalError, format_list
from weka_ordinal.common.imports import forbid_imports
from weka_ordinal.common.messages import format_message
from weka_ordinal.data.directions import attach_directions
from weka_ordinal.data.schema import EncodedRows, WekaLayout
from weka_ordinal.data.training_data import TrainingData
from weka_ordinal.display.report import (
    KeyValueTable,
    Report,
    ReportTable,
    format_directions,
    format_number,
)
from weka_ordinal.io.parsing.cells import format_value
from weka_ordinal.measures.evidence import find_direction_warnings
from weka_ordinal.measures.monotonicity import monotonicity
from weka_ordinal.measures.relabel import relabel
from weka_ordinal.model.fit import build_model
from weka_ordinal.model.model import Model
from weka_ordinal.model.record import ModelRecord
from weka_ordinal.model.serialization.tree import decode_tree, encode_tree
from weka_ordinal.ordinal.olm.predictor import RuleBase
from weka_ordinal.plugin.instances import DOUBLE, InstancesHeader, compute_weka_distributions
from weka_ordinal.plugin.protocol import encode_fields, read_fields
from weka_ordinal.registry import check_learner, make_learner

# In the order of MEASURES in OrdinalLearner.java.
MEASURES = ("dgrmon", "om", "dgrmon_ordered", "om_one_sided", "nmi1", "nmi2", "comparable_share")
PYTHON_PREFIX = "python:"
"""Starts the -learner of an estimator that has no specification, and exists only in `as_weka`."""

_MAX_CACHED_MODELS, _MAX_CACHED_BYTES = 1000, 2**26  # Java resends a model that was evicted.
_MAX_RULES_SHOWN = 200
_MODEL_NAME = "The model in OrdinalLearner"
_PYTHON_ONLY_MESSAGE = (
    "This OrdinalLearner holds a Python estimator that is not a native learner, so it runs only in "
    "a Python program that has passed such an estimator to as_weka."
)


@dataclass(frozen=True)
class _CachedModel:
    """`class_indices` has the model's code of each of Weka's classes."""

    header: InstancesHeader
    record: ModelRecord
    class_indices: np.ndarray
    size: int


class Service:
    """Answers requests. It imports no code that a request names, and unpickles nothing."""

    def __init__(self) -> None:
        self._cache: OrderedDict[bytes, _CachedModel] = OrderedDict()
        self._cache_lock = threading.Lock()
        self._operations: dict[bytes, Any] = {
            b"fit": self._fit_model,
            b"predict": self._predict_rows,
            b"describe": self._describe_model,
            b"measure": self._measure_rows,
            b"relabel": self._relabel_rows,
        }

    def handle_request(self, request: bytes) -> bytes:
        operation, *fields = read_fields(BytesIO(request))
        try:
            return encode_fields("ok", *self._operations[operation](*fields))
        except WekaOrdinalError as error:
            return encode_fields("error", _format_for_weka(error))
        except Exception as error:  # Java reports it, and the worker stays usable.
            return encode_fields("error", f"Python raised {type(error).__name__}: {error}")

    def make_estimator(self, spec: str) -> Any:
        if spec.startswith(PYTHON_PREFIX):
            raise InputError(_PYTHON_ONLY_MESSAGE)
        with forbid_imports():
            return make_learner(spec)

    def fit_estimator(self, estimator: Any, data: TrainingData) -> tuple[Any, list[str]]:
        """Return the fitted estimator, and its warnings."""
        with warnings.catch_warnings(record=True, action="always") as caught:
            fitted = fit_learner(estimator, data)
        messages = [w.message for w in caught if issubclass(w.category, InputWarning)]
        return fitted, [*map(_format_for_weka, messages)]

    def dump_record(self, record: ModelRecord) -> bytes:
        return encode_tree(record, _MODEL_NAME)

    def load_record(self, content: bytes) -> ModelRecord:
        if content.startswith(b"\x80"):  # a pickle
            raise InputError(_PYTHON_ONLY_MESSAGE)
        # Weka has already deserialized the enclosing file, so a Weka base adds no new trust.
        return decode_tree(content, _MODEL_NAME, trust_weka=True)

    def _fit_model(
        self, key: bytes, spec: bytes, directions: bytes, header_bytes: bytes, rows: bytes
    ) -> list[bytes]:
        header = InstancesHeader.from_bytes(header_bytes)
        estimator, data = self._prepare_training(spec, directions, header, rows)
        if check_learner(estimator):  # A Weka base draws its seed from a row's text.
            layout = WekaLayout(header.target.name, header.class_index)
            criteria = replace(data.criteria, schema=replace(data.criteria.schema, layout=layout))
            data = replace(data, criteria=criteria)
        ignores_weights = bool(np.ptp(data.weights)) and not supports_sample_weight(estimator)
        if ignores_weights and not isinstance(estimator, Learner):
            # The Java class declares that it handles weights, so it resamples as Weka would.
            fractions = data.weights / data.weights.sum()
            indices = np.random.default_rng(1).choice(len(data), len(data), p=fractions)
            data = replace(data.take_rows(indices), weights=np.ones(len(data)))
        fitted, messages = self.fit_estimator(clone_with_seed(estimator, 1), data)
        if ignores_weights and isinstance(estimator, Learner):  # as in `cv`, and as Weka's OLM does
            messages.append("The learner takes no row weights, so it ignored them.")
        dataset = header.make_dataset(data)
        record = build_model(fitted, dataset, spec.decode(), None, messages, data.criteria).record
        content = self.dump_record(record)
        self._cache_model(key, header, record, len(content))
        return [content]

    def _predict_rows(self, key: bytes, is_raw: bytes, rows: bytes, *stored: bytes) -> list[bytes]:
        """`stored` is the header and the model file. Returns no field if they are required."""
        if stored:
            header, record = InstancesHeader.from_bytes(stored[0]), self.load_record(stored[1])
            model = self._cache_model(key, header, record, len(stored[1]))
        else:
            with self._cache_lock:
                if key not in self._cache:
                    return []
                self._cache.move_to_end(key)
                model = self._cache[key]
        criteria: EncodedRows = model.record.schema.encode_rows(model.header.decode_rows(rows)[0])
        codes, probabilities, _ = prediction = model.record.predictor.predict_encoded(criteria)
        probabilities = probabilities[:, model.class_indices]
        if is_raw != b"true":
            codes = np.append(model.class_indices.argsort(), -1)[codes]
            probabilities = compute_weka_distributions(type(prediction)(codes, probabilities))
        return [probabilities.astype(DOUBLE).tobytes()]

    def _describe_model(self, content: bytes) -> list[str]:
        record = self.load_record(content)
        report = Model(record).build_report()
        if isinstance(record.base, RuleBase):  # As in Weka's OLM. Other reports omit training rows.
            table = _build_rule_table(record.base, record.target_type.names)
            report = replace(report, sections=[*report.sections, table])
        return [_format_report(report)]

    def _measure_rows(
        self, spec: bytes, directions: bytes, header_bytes: bytes, rows: bytes
    ) -> list[bytes | str]:
        """Return MEASURES, which are NaN where `measure` would raise, and their report."""
        header = InstancesHeader.from_bytes(header_bytes)
        title = "Monotonicity of the training rows"
        estimator, data = self._prepare_training(spec, directions, header, rows)
        criteria = data.criteria.reorder_levels(getattr(estimator, "order", None))
        criteria = attach_directions(criteria, getattr(estimator, "directions", None))
        dataset = header.make_dataset(replace(data, criteria=criteria))
        try:
            result = monotonicity(dataset)
        except InputError as error:
            values, report = [np.nan] * len(MEASURES), Report(title, [], notes=[*error.args])
        else:
            values = [getattr(result, name) for name in MEASURES]
            lines = {"DgrMon": format_number(result.dgrmon), "OM": format_number(result.om)}
            lines["Directions"] = format_directions(result.directions)
            notes = [*result.notes, *find_direction_warnings(dataset, criteria)]
            report = Report(title, [KeyValueTable("", lines)], notes=notes)
        return [np.array(values, DOUBLE).tobytes(), _format_report(report)]

    def _relabel_rows(
        self, loss: bytes, directions: bytes, header_bytes: bytes, rows: bytes
    ) -> list[bytes]:
        data = InstancesHeader.from_bytes(header_bytes).decode_training_data(rows, directions)
        classes, is_labeled = np.full(len(data), np.nan, DOUBLE), data.y >= 0
        if len(data := data.drop_unlabeled()):
            options: Any = {"loss": loss.decode(), "class_order": range(len(data.target_type))}
            classes[is_labeled] = relabel(
                data.criteria, data.y, sample_weight=data.weights, **options
            )
        return [classes.tobytes()]

    def _prepare_training(
        self, spec: bytes, directions: bytes, header: InstancesHeader, rows: bytes
    ) -> tuple[Any, TrainingData]:
        estimator = self.make_estimator(spec.decode())
        if get_target_name(estimator) not in (None, "classes"):
            raise InputError(f"-learner must name a classifier, not {spec.decode()}.")
        orders = (getattr(part, "class_order", None) for part in list_nested_estimators(estimator))
        class_order = next((order for order in orders if order is not None), None)
        data = header.decode_training_data(rows, directions, class_order).drop_unlabeled()
        if not len(data):
            raise InputError(f"No training row has a value in the class '{header.target.name}'.")
        return estimator, data

    def _cache_model(
        self, key: bytes, header: InstancesHeader, record: ModelRecord, size: int
    ) -> _CachedModel:
        if record.schema.columns == header.schema.columns:  # Rows then need no encoding.
            header = replace(header, schema=record.schema)
        indices = np.array([*map(record.target_type.names.index, header.target.levels or ())])
        model = _CachedModel(header, record, indices, size)
        with self._cache_lock:
            total = size + sum(cached.size for cached in self._cache.values())
            while self._cache and (
                total > _MAX_CACHED_BYTES or len(self._cache) >= _MAX_CACHED_MODELS
            ):
                total -= self._cache.popitem(last=False)[1].size
            self._cache[key] = model
        return model


def _build_rule_table(rules: RuleBase, classes: Sequence[Any]) -> ReportTable:
    frame = rules.rows.take_rows(slice(_MAX_RULES_SHOWN)).to_frame()
    rows = [
        [*("?" if pd.isna(cell) else format_value(cell) for cell in cells), str(classes[code])]
        for cells, code in zip(frame.itertuples(index=False), rules.classes, strict=False)
    ]
    caption = "A row that is at least as good as a rule gets at least its class."
    title = f"Rules ({len(rows):,} of {len(rules.classes):,})"
    return ReportTable(title, [*frame, "Class"], rows, "" if rules.by_nearest else caption)


def _format_report(report: Report) -> str:
    from weka_ordinal.display.terminal import format_text

    return format_text(report.map_text(_format_for_weka))


def _format_for_weka(message: object) -> str:
    """Return the text of `message`, with each option as it is set in Weka."""

    def format_option(name: str, value: Any) -> str:
        if name == "directions":
            signs = value if isinstance(value, dict) else {} if value is ... else {"*": value}
            items = ",".join(f"{column}={sign}" for column, sign in signs.items())
            return f'-directions "{items}"' if items else "-directions"
        if name in ("criteria", "ignore"):
            return "the filter Remove" + ("" if value is ... else f" on {format_list(value)}")
        return f"{name}={'...' if value is ... else repr(value)} in -learner"

    return format_message(message, format_option)

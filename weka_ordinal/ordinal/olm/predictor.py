"""OLM's rule base, and its two classification modes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from weka_ordinal.common.jit import kernel, map_in_threads
from weka_ordinal.common.limits import make_batches
from weka_ordinal.common.serializable import stored
from weka_ordinal.data.directions import orient_columns
from weka_ordinal.data.scale import DominanceScale
from weka_ordinal.data.schema import EncodedRows, Schema
from weka_ordinal.data.training_data import ClassPrediction
from weka_ordinal.dominance import find_unique_rows, reduce_below

_JAVA_INT_MAX = 2**31 - 1
_RULES_PER_BLOCK = _QUERIES_PER_BATCH = 1024


@stored("olm.rule_base")
@dataclass(frozen=True, eq=False)
class RuleBase:
    """The rows kept as rules, in `values` of shape (rules, columns), by descending class."""

    schema: Schema
    values: np.ndarray
    classes: np.ndarray
    n_classes: int
    directions: np.ndarray
    by_nearest: bool

    @property
    def rows(self) -> EncodedRows:
        return EncodedRows(self.schema, self.values)

    def predict_encoded(self, criteria: EncodedRows) -> ClassPrediction:
        return ClassPrediction.from_codes(self.predict_codes(criteria), self.n_classes)

    def predict_codes(self, criteria: EncodedRows) -> np.ndarray:
        if self.by_nearest:
            rules, rows = (orient_columns(x, self.directions).values for x in (self.rows, criteria))
            return self.classes[find_nearest_rules(rules, rows)]
        scale, points, max_classes = self._index
        floor = scale.find_bounding_codes(_fill_missing(criteria))[0] + 1
        queries = np.where(_get_missing_mask(criteria, scale), scale.sizes, floor)
        highest = reduce_below(points, max_classes, queries, "max")[:, 0]
        return np.maximum(highest, self.classes[-1]).astype(np.intp)

    @cached_property
    def _index(self) -> tuple[DominanceScale, np.ndarray, np.ndarray]:
        """The rules' scale, their unique points, and the highest class at each point."""
        scale, low, _ = encode_lower_bounds(self.rows, self.directions)
        points, point = find_unique_rows(low)
        max_classes = np.zeros((len(points), 1))
        np.maximum.at(max_classes[:, 0], point, self.classes)
        return scale, points, max_classes


def encode_lower_bounds(
    criteria: EncodedRows, directions: np.ndarray
) -> tuple[DominanceScale, np.ndarray, np.ndarray]:
    """Return the scale, the codes (from 1, with 0 for a missing value), and the missing mask."""
    scale, codes = DominanceScale.fit(_fill_missing(criteria), directions)
    missing = _get_missing_mask(criteria, scale)
    codes += 1
    if missing.any():
        codes[missing] = 0
    return scale, codes, missing


def _fill_missing(criteria: EncodedRows) -> EncodedRows:
    if not (missing := np.isnan(criteria.values)).any():
        return criteria
    return EncodedRows(criteria.schema, np.where(missing, 0, criteria.values))


def _get_missing_mask(criteria: EncodedRows, scale: DominanceScale) -> np.ndarray:
    return np.isnan(criteria.values).T[[axis.column for axis in scale.axes]].T


def find_nearest_rules(rules: np.ndarray, queries: np.ndarray) -> np.ndarray:
    """Return the index of the first rule at the minimum L1 distance, summed as in Weka."""
    rows = np.ascontiguousarray(np.vstack([rules, queries]))
    if is_integer := bool((rows % 1 == 0).all() and np.ptp(rows, axis=0).sum() < 2**15):
        # int16 fits four times as many values in a vector instruction.
        rows = (rows - rows.min(axis=0)).astype(np.int16)
    blocks = [rows[block].T.copy() for block in make_batches(len(rules), _RULES_PER_BLOCK)]

    def search_batch(batch: np.ndarray) -> np.ndarray:
        min_distances, nearest = np.full(len(batch), np.inf), np.zeros(len(batch), dtype=np.intp)
        distances = np.empty(_RULES_PER_BLOCK, dtype=rows.dtype)
        for index, block in enumerate(blocks):
            offset = index * _RULES_PER_BLOCK
            _update_nearest(block, offset, batch, is_integer, distances, min_distances, nearest)
        return nearest

    batches = [rows[len(rules) :][b] for b in make_batches(len(queries), _QUERIES_PER_BATCH)]
    return np.concatenate(map_in_threads(search_batch, batches))


@kernel
def _update_nearest(
    rules: np.ndarray,
    offset: int,
    queries: np.ndarray,
    is_integer: bool,
    distances: np.ndarray,
    min_distances: np.ndarray,
    nearest: np.ndarray,
) -> None:
    """Update `min_distances` and `nearest` from a block of `rules` that fits in the CPU cache."""
    n_rules = rules.shape[1]
    for query in range(len(queries)):
        for rule in range(n_rules):
            distances[rule] = 0
        for column in range(len(rules)):
            values, value = rules[column], queries[query, column]
            if is_integer:
                for rule in range(n_rules):
                    distances[rule] += max(value, values[rule]) - min(value, values[rule])
            else:
                for rule in range(n_rules):
                    # Weka sums into an int, which drops fractions and turns NaN into 0.
                    total = np.floor(distances[rule] + abs(value - values[rule]))
                    distances[rule] = min(total, _JAVA_INT_MAX) if total >= 0 else 0.0
        best = distances[0]
        for rule in range(n_rules):
            best = min(best, distances[rule])
        if best < min_distances[query]:
            rule = 0
            while distances[rule] > best:
                rule += 1
            min_distances[query], nearest[query] = best, offset + rule

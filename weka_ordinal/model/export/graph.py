"""A builder for ONNX graphs, whose raw input columns are encoded as by `Schema.encode_rows`."""

from collections.abc import Mapping
from itertools import count
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from onnx import NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

from weka_ordinal.base.decision_rule import COST_TOLERANCE, DecisionRule
from weka_ordinal.data.column import Column
from weka_ordinal.data.loading.spellings import Spellings, get_code_numbers, list_spellings
from weka_ordinal.data.options import Options
from weka_ordinal.data.schema import Schema

Tensor = str
"""The name of a value in the graph."""

OPSETS = {"": 21, "ai.onnx.ml": 5}
_ML_OPERATORS = ("LabelEncoder", "TreeEnsemble")
_OBSERVED, _INVALID = -1, -2  # the states of a cell that is not missing


class Graph:
    """Nodes and constants. An input that is not a `Tensor` becomes a constant.

    Integers become int64, and floats float64, since float32 moves rows across thresholds.
    """

    def __init__(self) -> None:
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []
        self._names = (f"weka_ordinal/{number}" for number in count())

    def op(self, op_type: str, *inputs: Any, **attributes: Any) -> Tensor:
        """Add an operator, and return its one output. An array attribute becomes a tensor."""
        return self.add_node(1, op_type, *inputs, **attributes)[0]

    def add_node(
        self, n_outputs: int, op_type: str, *inputs: Any, **attributes: Any
    ) -> list[Tensor]:
        """Add an operator that has several outputs."""
        names = [next(self._names) for _ in range(n_outputs)]
        tensors = [x if isinstance(x, str) else self.add_constant(x) for x in inputs]
        for key, value in attributes.items():
            if isinstance(value, np.ndarray):
                attributes[key] = numpy_helper.from_array(value)
        domain = "ai.onnx.ml" if op_type in _ML_OPERATORS else ""
        self.nodes.append(
            helper.make_node(op_type, tensors, names, names[0], domain=domain, **attributes)
        )
        return names

    def add_constant(self, value: Any) -> Tensor:
        array = np.asarray(value)
        dtypes = {"i": np.int64, "u": np.int64, "f": float}
        array = array.astype(dtypes.get(array.dtype.kind, array.dtype))
        self.constants.append(numpy_helper.from_array(array, name := next(self._names)))
        return name

    def to_float(self, tensor: Tensor) -> Tensor:
        return self.op("Cast", tensor, to=TensorProto.DOUBLE)

    def to_int(self, tensor: Tensor) -> Tensor:
        return self.op("Cast", tensor, to=TensorProto.INT64)

    def count_true(self, mask: Tensor) -> Tensor:
        """Count the true values along the last axis."""
        return self.op("ReduceSum", self.to_int(mask), [-1], keepdims=0)

    def take_columns(self, matrix: Tensor, indices: Any) -> Tensor:
        """Return `matrix[:, indices]`."""
        return self.op("Gather", matrix, np.asarray(indices, dtype=np.int64), axis=1)

    def stack_columns(self, vectors: list[Tensor]) -> Tensor:
        """Stack tensors of shape (rows,) as the columns of a matrix."""
        return self.op("Concat", *(self.op("Unsqueeze", v, [1]) for v in vectors), axis=1)

    def apply_logistic(self, scores: Tensor) -> Tensor:
        """Compute the logistic function explicitly, since runtimes may approximate Sigmoid."""
        return self.op("Div", 1.0, self.op("Add", 1.0, self.op("Exp", self.op("Neg", scores))))


def apply_decision_rule(graph: Graph, rule: DecisionRule, above: Tensor) -> tuple[Tensor, Tensor]:
    """Return class codes and probabilities. `above` is P(y > k) for the training classes k."""
    upper, lower = graph.op("Pad", above, [0, 1, 0, 0], 1.0), graph.op("Pad", above, [0, 0, 0, 1])
    probabilities = graph.op("Sub", upper, lower)
    if rule.costs is None:
        indices = graph.count_true(graph.op("Greater", above, 1 - rule.quantile))
    else:
        expected = graph.op("MatMul", probabilities, rule.costs)
        min_cost = graph.op("Add", graph.op("ReduceMin", expected, [1]), COST_TOLERANCE)
        is_optimal = graph.to_float(graph.op("LessOrEqual", expected, min_cost))
        indices = graph.op("ArgMax", is_optimal, axis=1, keepdims=0)
    one_hot = np.eye(rule.class_count)[rule.classes]
    return graph.op("Gather", rule.classes, indices), graph.op("MatMul", probabilities, one_hot)


class Inputs(NamedTuple):
    """The encoded inputs, as two tensors of shape (rows, columns).

    As in `EncodedRows`, `values` has NaN for a missing value, and `code_numbers` is -1 for an
    observed value, 0 for an empty cell, and otherwise the number of the missing code.
    """

    schema: Schema
    values: Tensor
    code_numbers: Tensor


def read_inputs(
    graph: Graph, schema: Schema, names: list[str], options: Options, required_columns: np.ndarray
) -> tuple[list[ValueInfoProto], Inputs, Tensor]:
    """Return the input declarations, the encoded inputs and the mask of the predicted rows.

    A graph cannot raise, so a row with a value that Python would reject gets no prediction.
    `options` are the load options of the training data. A row needs a value in at least one
    column of the mask `required_columns`.
    """
    declared, values, states = [], [], []
    for column, name in zip(schema.columns, names, strict=True):
        is_text = any(not isinstance(level, Real) for level in column.levels or ())
        dtype = TensorProto.STRING if is_text else TensorProto.DOUBLE
        declared.append(helper.make_tensor_value_info(name, dtype, ["rows"]))
        if is_text:
            value, state = _encode_text(
                graph, column, name, list_spellings(schema, column, options)
            )
        else:
            value, state = _encode_numbers(graph, column, name, get_code_numbers(column, options))
        values.append(value)
        states.append(state)
    state = graph.stack_columns(states)
    is_observed = graph.op("Equal", state, _OBSERVED)
    encoded = graph.op("Where", is_observed, graph.stack_columns(values), np.nan)
    n_required = graph.count_true(graph.op("And", is_observed, required_columns))
    all_valid = graph.op("Equal", graph.count_true(graph.op("Equal", state, _INVALID)), 0)
    inputs = Inputs(schema, encoded, graph.op("Max", state, _OBSERVED))
    return declared, inputs, graph.op("And", graph.op("Greater", n_required, 0), all_valid)


def _encode_text(
    graph: Graph, column: Column, cells: Tensor, spellings: Spellings
) -> tuple[Tensor, Tensor]:
    """Return each cell's level index and its state: observed, invalid or a code number."""
    states = dict.fromkeys(spellings.levels, _OBSERVED) | spellings.missing

    def look_up_cells(table: dict[str, int], default: int) -> Tensor:
        keys, values = list(table), list(table.values())
        return graph.op(
            "LabelEncoder", cells, keys_strings=keys, values_int64s=values, default_int64=default
        )

    unseen = _INVALID if column.ordered else _OBSERVED
    indices = look_up_cells(spellings.levels, len(column.levels or ()))
    return graph.to_float(indices), look_up_cells(states, unseen)


def _encode_numbers(
    graph: Graph, column: Column, cells: Tensor, codes: Mapping[Any, int]
) -> tuple[Tensor, Tensor]:
    value, invalid = cells, graph.op("IsInf", cells)
    if column.levels:
        levels = np.array(column.levels, float)
        is_level = graph.op("Equal", graph.op("Unsqueeze", cells, [1]), levels)
        unseen = graph.op("Equal", graph.count_true(is_level), 0)
        index = graph.op("ArgMax", graph.to_float(is_level), axis=1, keepdims=0)
        value = graph.to_float(graph.op("Where", unseen, len(column.levels), index))
        invalid = unseen if column.ordered else invalid
    state = graph.op("Where", invalid, _INVALID, _OBSERVED)
    for code, number in codes.items():
        if isinstance(code, Real):
            state = graph.op("Where", graph.op("Equal", cells, float(code)), number, state)
    return value, graph.op("Where", graph.op("IsNaN", cells), 0, state)

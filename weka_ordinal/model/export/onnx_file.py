"""Export of a model as an ONNX file that maps raw columns to the user's labels or values."""

import json
from typing import Any

import numpy as np
from onnx import TensorProto, ValueInfoProto, helper

import weka_ordinal
from weka_ordinal.common.errors import InputError
from weka_ordinal.common.files import PathLike, write_atomically
from weka_ordinal.io.parsing.cells import format_value
from weka_ordinal.model.export.graph import OPSETS, Graph, Inputs, Tensor, read_inputs
from weka_ordinal.model.export.predictors import CONVERTERS
from weka_ordinal.model.export.regression import convert_regressor
from weka_ordinal.model.record import ModelRecord
from weka_ordinal.ordinal.ranges.predictor import CLASS_DISTANCE_PENALTY
from weka_ordinal.ordinal.regression.predictor import BinnedRegressionPredictor

_IR_VERSION = 10
_BOUNDS = ("lowest", "highest")


def write_onnx(record: ModelRecord, path: PathLike) -> None:
    """Write the graph that `Model.to_onnx` describes."""
    is_regressor = isinstance(record.base, BinnedRegressionPredictor)
    if not is_regressor and type(record.base) not in CONVERTERS:
        learners = ", ".join([*dict(CONVERTERS.values()), "monotone-regressor"])
        raise InputError(
            t"{record.learner_name} has no ONNX export. Supported learners: {learners}."
        )
    graph, reserved = Graph(), {"value"} if is_regressor else {"label", "probabilities"}
    names = _make_input_names(record.schema.names, reserved.union(_BOUNDS if record.ranges else ()))
    options, mask = record.training.options, record.required_column_mask
    declared, inputs, is_predicted = read_inputs(graph, record.schema, names, options, mask)
    add_outputs = _add_number_outputs if is_regressor else _add_class_outputs
    outputs, classes = add_outputs(graph, record, inputs, is_predicted), record.target_type.names
    model = helper.make_model(
        helper.make_graph(graph.nodes, record.learner, declared, outputs, graph.constants),
        opset_imports=[helper.make_opsetid(*opset) for opset in OPSETS.items()],
        ir_version=_IR_VERSION,
        producer_name="weka-ordinal",
        producer_version=weka_ordinal.__version__,
    )
    helper.set_model_props(model, {"classes": json.dumps(list(classes), default=format_value)})
    with write_atomically(path) as temp_path:
        temp_path.write_bytes(model.SerializeToString())


def _add_class_outputs(
    graph: Graph, record: ModelRecord, inputs: Inputs, is_predicted: Tensor
) -> list[ValueInfoProto]:
    codes, probabilities = CONVERTERS[type(record.base)][1](graph, record.base, inputs)
    classes = record.target_type.names

    def add_label_output(name: str, codes: Tensor) -> ValueInfoProto:
        tensor, dtype = _decode_labels(graph, graph.op("Where", is_predicted, codes, -1), classes)
        return _add_output(graph, name, tensor, dtype, ["rows"])

    masked = graph.op("Where", graph.op("Unsqueeze", is_predicted, [1]), probabilities, np.nan)
    outputs = [
        add_label_output("label", codes),
        _add_output(graph, "probabilities", masked, TensorProto.DOUBLE, ["rows", len(classes)]),
    ]
    if record.ranges:
        ranges = _compute_ranges(
            graph, codes, probabilities, len(classes), record.ranges.thresholds
        )
        outputs += map(add_label_output, _BOUNDS, ranges, strict=False)
    return outputs


def _add_number_outputs(
    graph: Graph, record: ModelRecord, inputs: Inputs, is_predicted: Tensor
) -> list[ValueInfoProto]:
    tensors = [
        graph.op("Where", is_predicted, x, np.nan) for x in convert_regressor(graph, record, inputs)
    ]
    pairs = zip(("value", *_BOUNDS), tensors, strict=False)
    return [_add_output(graph, *pair, TensorProto.DOUBLE, ["rows"]) for pair in pairs]


def _make_input_names(criteria: list[str], outputs: set[str]) -> list[str]:
    """ONNX allows a name only once, so a criterion called "label" becomes "label_"."""
    names, used_names = [], {*criteria, *outputs}
    for name in criteria:
        if name in outputs or not name:
            while name in used_names:
                name += "_"
        names.append(name)
    return names


def _add_output(graph: Graph, name: str, tensor: Tensor, dtype: int, shape: list) -> ValueInfoProto:
    graph.nodes.append(helper.make_node("Identity", [tensor], [name], f"weka_ordinal/{name}"))
    return helper.make_tensor_value_info(name, dtype, shape)


def _decode_labels(graph: Graph, codes: Tensor, classes: tuple[Any, ...]) -> tuple[Tensor, int]:
    """Return the labels and their dtype. Code -1 becomes "", NaN, or an integer below them all."""
    if all(type(label) is int for label in classes):
        return graph.op("Gather", [*classes, min(0, *classes) - 1], codes), TensorProto.INT64
    if all(type(label) in (int, float) for label in classes):
        return graph.op("Gather", [*classes, np.nan], codes), TensorProto.DOUBLE
    texts = np.array([*map(format_value, classes), ""], dtype=object)
    return graph.op("Gather", texts, codes), TensorProto.STRING


def _compute_ranges(
    graph: Graph,
    codes: Tensor,
    probabilities: Tensor,
    n_classes: int,
    threshold: float | np.ndarray,
) -> list[Tensor]:
    """Return the lowest and highest class codes, as `RangePredictor.predict_encoded` does."""
    cdf = graph.op("CumSum", probabilities, 1)
    offsets = graph.op("Sub", np.arange(n_classes), graph.op("Unsqueeze", codes, [1]))
    steps = graph.to_float(offsets)
    distance = graph.op("Mul", graph.op("Abs", steps), CLASS_DISTANCE_PENALTY)
    bounds = []
    for comparison, operator, tails in (
        ("Less", "Sub", graph.op("Sub", 1.0, cdf)),
        ("Greater", "Add", graph.op("Sub", cdf, probabilities)),
    ):
        near = graph.op("LessOrEqual", graph.op("Add", tails, distance), threshold)
        inside = graph.op("And", graph.op(comparison, steps, 0.0), near)
        # With a threshold for each class, a class between two that are inside may not be.
        extents = graph.op("Where", inside, graph.op("Abs", offsets), 0)
        bounds.append(graph.op(operator, codes, graph.op("ReduceMax", extents, [1], keepdims=0)))
    return bounds

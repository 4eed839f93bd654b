"""Loading a classifier that Weka saved, with its option -d or from the Explorer."""

import gzip
import zlib
from dataclasses import replace
from pathlib import Path

from weka_ordinal.base.engine import Engine
from weka_ordinal.bridge import jvm
from weka_ordinal.bridge.learners import deserialize_objects, find_required_packages, get_command
from weka_ordinal.bridge.predictor import WEKA_MISSING_RULE, Conversion, JavaModel, WekaPredictor
from weka_ordinal.common.errors import InputError, format_option
from weka_ordinal.data.column import Column
from weka_ordinal.data.loading.declared import SPECIAL_KINDS
from weka_ordinal.data.schema import Schema, WekaLayout
from weka_ordinal.data.targets import ClassTarget
from weka_ordinal.io.instances import convert_instances_to_table, is_instances
from weka_ordinal.io.table import Attribute
from weka_ordinal.model.record import ModelRecord, TrainingSummary
from weka_ordinal.model.serialization.archive import make_damaged_error


def load_weka_record(path: Path, trust: bool) -> ModelRecord:
    """Read the classifier, and take its columns and classes from the header that follows it."""
    if trust is not True:
        raise InputError(
            t"{path} is a model that Weka saved, and loading that can run code. If you trust "
            t"whoever made the file, load it with {format_option('trust', True)}."
        )
    content = path.read_bytes()
    try:
        content = gzip.decompress(content) if path.suffix.lower() == ".gz" else content
    except OSError, EOFError, zlib.error:
        raise make_damaged_error(path) from None
    classifier, header, *_ = deserialize_objects(content) + [None] * 2
    if not isinstance(classifier, jvm.load_java_class("weka.classifiers.Classifier")):
        raise InputError(f"{path} holds no Weka classifier.")
    if not is_instances(header) or header.classIndex() < 0:
        raise InputError(
            f"{path} lacks the header of its training data, or was truncated. Save it with "
            "Weka's option -d, or from the Explorer."
        )
    table, index = convert_instances_to_table(header.stringFreeStructure()), header.classIndex()
    attributes = list(table.declared.values())
    if (target := attributes.pop(index)).kind != "nominal":
        raise InputError(f"{path} predicts the {target.kind} '{target.name}', and not a class.")
    command, classes = get_command(classifier), ClassTarget(target.levels)
    packages = tuple(sorted(package.name for package in find_required_packages(command)))
    model = JavaModel(classifier, header.stringFreeStructure(), packages)
    layout = WekaLayout(target.name, index, is_declared=True)
    schema = Schema(tuple(map(_to_column, attributes)), layout=layout)
    return ModelRecord(
        schema,
        classes,
        WekaPredictor(command, model, Conversion(), len(classes), False),
        learner=command,
        engine=Engine.WEKA.value,
        seed=None,
        missing_rule=WEKA_MISSING_RULE,
        is_monotone=False,
        directions=None,
        direction_sources=(),
        training=TrainingSummary.from_schema(
            schema, table.name, target.name, {"target": target.name}
        ),
        warnings=(),
    )


def _to_column(attribute: Attribute) -> Column:
    if attribute.kind not in SPECIAL_KINDS:
        return Column(attribute.name, attribute.levels if attribute.kind == "nominal" else None)
    column = Column(attribute.name, declared=attribute)
    return replace(column, levels=(), ordered=False) if column.has_open_levels else column

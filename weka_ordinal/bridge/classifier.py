"""Any Weka classifier as a scikit-learn estimator."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

from weka_ordinal.algorithms.imputation import MISSING_RULE, MedianImputer, select_complete_rows
from weka_ordinal.base.classifier import OrdinalEstimator
from weka_ordinal.base.engine import Engine
from weka_ordinal.bridge import jvm, packages
from weka_ordinal.bridge.instances import make_header, to_instances
from weka_ordinal.bridge.learners import (
    find_filters,
    find_required_packages,
    get_capabilities,
    get_command,
    is_weka_classifier,
    make_classifier_factory,
)
from weka_ordinal.bridge.predictor import (
    WEKA_MISSING_RULE,
    Conversion,
    JavaModel,
    NumericLevels,
    WekaPredictor,
)
from weka_ordinal.common.errors import InputError
from weka_ordinal.data.directions import Directions
from weka_ordinal.data.labels import scale_to_integer_weights
from weka_ordinal.data.loading.alignment import align_to_schema
from weka_ordinal.data.loading.declared import load_declared
from weka_ordinal.data.schema import EncodedRows, Order
from weka_ordinal.data.training_data import ClassPrediction, TrainingData
from weka_ordinal.io.instances import convert_instances_to_table, is_instances
from weka_ordinal.io.table import Attribute
from weka_ordinal.measures.directions import resolve_directions

J48 = "weka.classifiers.trees.J48"
_BALANCED_OSDL = re.compile(r"OSDL\b[^\"]*\s-B\b")
# These filters select rows or columns regardless of the values of the criteria.
_VALUE_INDEPENDENT = {"AllFilter", "MultiFilter", "Remove", "RemoveByName", "Reorder", "Randomize"}
_VALUE_INDEPENDENT |= {"Resample", "SpreadSubsample", "ClassBalancer"}


class WekaClassifier(OrdinalEstimator):
    """A Weka classifier, run in Weka.

    Parameters
    ----------
    command : str or weka.classifiers.Classifier
        The class and its options, as on Weka's command line; or python-weka-wrapper3's object.
    directions : int, sequence, mapping or "auto"
        Used only if `command` names OLM or OSDL: decreasing columns are flipped before training.
    order, class_order
        Levels by column, and the classes, from worst to best. Only the ordinal learners and the
        regressors need them.
    regress : bool
        Learn the 0-based class index as a number, and round the prediction. A learner that
        accepts only a numeric class always does so.
    as_declared : bool
        If Weka could run the command on an ARFF file, `cross_validate`, `evaluate` and `fit` read
        the file as Weka does. If False, they read it as for any other learner.
    incremental : bool
        Train an updateable classifier row by row, as Weka's command line does under -T and -d.
    class_index : int
        The index of the class among Weka's attributes; by default as in the file, or last. Random
        trees derive their seed from a row's text, so they depend on it.

    References
    ----------
    E. Frank, M. A. Hall and I. H. Witten (2016). The WEKA Workbench. Morgan Kaufmann.

    Examples
    --------
    >>> model = WekaClassifier("weka.classifiers.lazy.IBk -K 1").fit([[1], [9]], ["a", "b"])
    >>> model.predict([[2], [7]]).tolist()
    ['a', 'b']
    """

    predictor_: WekaPredictor
    uses_unlabeled_rows = True

    def __init__(
        self,
        command: Any = J48,
        *,
        directions: Directions = None,
        order: Order | None = None,
        class_order: Sequence[Any] | None = None,
        regress: bool = False,
        as_declared: bool = True,
        incremental: bool = False,
        class_index: int = -1,
    ) -> None:
        self.command = get_command(command) if is_weka_classifier(command) else command
        self.directions = directions
        self.order = order
        self.class_order = class_order
        self.regress = regress
        self.as_declared = as_declared
        self.incremental = incremental
        self.class_index = class_index

    @property
    def engine(self) -> Engine:
        return Engine.WEKA

    @property
    def missing_rule(self) -> str:
        return MISSING_RULE if self._feeds_osdl else WEKA_MISSING_RULE

    @property
    def needs_order(self) -> bool:
        return bool(find_required_packages(self.command)) or self.regresses

    @property
    def uses_directions(self) -> bool:
        return bool({packages.OLM, packages.OSDL} & find_required_packages(self.command))

    @property
    def regresses(self) -> bool:
        """Whether the class is passed to Weka as a numeric attribute."""
        supported = get_capabilities(self.command)
        nominal = {"NOMINAL_CLASS", "BINARY_CLASS"} & supported
        return self.regress or ("NUMERIC_CLASS" in supported and not nominal)

    @property
    def has_filter(self) -> bool:
        return bool(find_filters(self.command))

    @property
    def _feeds_osdl(self) -> bool:
        """Whether OSDL receives the values unchanged by any filter."""
        runs_osdl = packages.OSDL in find_required_packages(self.command)
        return runs_osdl and find_filters(self.command) <= _VALUE_INDEPENDENT

    def validate_command(self) -> None:
        """Start Java, and raise InputError for an unknown class or option."""
        make_classifier_factory(self.command)

    def accepts_attributes(self, criteria: Sequence[Attribute], target: Attribute) -> bool:
        """Return whether the learner accepts the attributes `criteria` and the class `target`."""
        required = {f"{a.kind.upper()}_ATTRIBUTES" for a in criteria if a.kind != "nominal"}
        if any(attribute.weight != 1 for attribute in criteria):
            required.add("ATTRIBUTE_WEIGHTS")
        is_supported = required <= get_capabilities(self.command)
        return is_supported and (target.kind == "nominal" or self.regresses)

    def fit(
        self, X: Any, y: Any = None, sample_weight: Any = None, groups: Any = None, time: Any = None
    ) -> Self:
        """Fit the classifier. If `X` is Weka's Instances, every attribute and row is kept."""
        if is_instances(X) and y is None:
            X = load_declared(convert_instances_to_table(X), {})
        return super().fit(X, y, sample_weight, groups, time)

    def _check_assumptions(self, data: TrainingData, y: Any) -> None:
        """Check nothing, because a Weka command line must give Weka's result."""

    def predict_encoded(self, X: Any) -> ClassPrediction:
        if is_instances(X) and "schema_" in vars(self):
            X = align_to_schema(X, self.schema_, {}).criteria
        return super().predict_encoded(X)

    @property
    def model_size_(self) -> int | None:
        """The number of rules or leaves, if Weka's learner has that additional measure."""
        classifier = self.predictor_.model.classifier
        if isinstance(classifier, jvm.load_java_class("weka.core.AdditionalMeasureProducer")):
            names = {str(name) for name in classifier.enumerateMeasures()}
            for name in ("measureNumRules", "measureNumLeaves"):
                if name in names:
                    return int(classifier.getMeasure(name))
        return None

    def describe(self) -> str:
        """Return the trained model as Weka prints it."""
        classifier = self.predictor_.model.classifier
        return jvm.call_java("print the model", lambda: str(classifier.toString()))

    def _fit(self, data: TrainingData) -> None:
        make_classifier = make_classifier_factory(self.command)
        regresses = self.regresses
        if not (data.y >= 0).any():
            raise InputError("No training row has a class, so there is nothing to learn.")
        data, conversion = self._fit_conversion(data)
        criteria, y, weights = conversion.apply(data.criteria), data.y, data.weights

        def train_model() -> JavaModel:
            model = make_classifier()
            if (weights != 1).any() and find_required_packages(str(model.getClass().getName())):
                # These learners use weights, but predate the interface that declares it.
                model.setDoNotCheckCapabilities(True)
            classes = None if regresses else data.target_type.names
            header = make_header(criteria.schema, classes, self.class_index)
            rows = to_instances(header, criteria, y, weights)
            if self.incremental:
                jvm.load_java_class("weka_ordinal.Transfer").trainRowByRow(model, rows)
            else:
                model.buildClassifier(rows)
            required = sorted(package.name for package in find_required_packages(self.command))
            return JavaModel(model, header, tuple(required))

        model = jvm.call_java(f"train {self.command}", train_model)
        n_classes = len(data.target_type)
        self.predictor_ = WekaPredictor(self.command, model, conversion, n_classes, regresses)

    def _fit_conversion(self, data: TrainingData) -> tuple[TrainingData, Conversion]:
        """Return the rows that the learner can use, and the conversion to apply to all rows."""
        if not self.uses_directions:
            return data, Conversion()
        labeled, schema = data.drop_unlabeled(), data.criteria.schema
        criteria = _mark_text_as_ordered(labeled.criteria)
        self.directions_ = resolve_directions(criteria, labeled.y, labeled.weights)
        directions = None if (self.directions_ == 1).all() else self.directions_
        has_numbers = any(column.levels is None for column in schema.columns)
        has_missing = not data.criteria.get_complete_mask().all()
        needs_conversion = self._feeds_osdl and (has_numbers or has_missing)
        if needs_conversion or not (schema.layout and schema.layout.has_unlabeled):
            # OLM and OSDL treat an unlabeled row as labeled. Such rows are kept only where the
            # result must equal that of Weka's command line.
            data = labeled
        if not self._feeds_osdl:
            return data, Conversion(directions=directions)
        # Weka's OSDL accepts only levels, and no missing values.
        criteria, y, weights = select_complete_rows(data.criteria, data.y, data.weights)
        if _BALANCED_OSDL.search(self.command):
            weights = scale_to_integer_weights(weights)
        levels = NumericLevels.from_rows(criteria) if has_numbers else None
        data = TrainingData(criteria, y, data.target_type, weights)
        return data, Conversion(MedianImputer(criteria.values).values, levels, directions)


def wrap_weka_classifier(learner: Any) -> Any:
    """Wrap a python-weka-wrapper3 Classifier in a `WekaClassifier`. Return others unchanged."""
    return WekaClassifier(learner) if is_weka_classifier(learner) else learner


def _mark_text_as_ordered(criteria: EncodedRows) -> EncodedRows:
    """Mark free-text columns as ordered: a filter removes or converts them, so any order works."""
    schema = criteria.schema
    columns = tuple(replace(c, ordered=True) if c.has_open_levels else c for c in schema.columns)
    return replace(criteria, schema=replace(schema, columns=columns))

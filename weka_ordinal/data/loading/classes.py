"""Loading of datasets with one target column, which holds classes or numbers, or is binned."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from decimal import ROUND_CEILING, Context, Decimal
from itertools import pairwise
from typing import Any, Unpack

import numpy as np
import pandas as pd

from weka_ordinal.common.errors import InputError, format_count, format_list, format_option
from weka_ordinal.common.limits import LIMITS, check_limit
from weka_ordinal.common.messages import InterfaceText, Message
from weka_ordinal.data.dataset import Dataset, NumberDataset
from weka_ordinal.data.inference.ambiguities import make_class_ambiguity
from weka_ordinal.data.inference.columns import mask_codes, read_coded_numbers, read_column
from weka_ordinal.data.inference.roles import (
    EMPTY,
    MAX_NUMERIC_CLASSES,
    could_be_class,
    find_target_candidates,
    has_target_name,
)
from weka_ordinal.data.load_options import ClassOptions, expand_options
from weka_ordinal.data.loading.builder import SPECIFIED, DatasetBuilder, ParsedTarget
from weka_ordinal.data.loading.data_source import DataSource, open_source
from weka_ordinal.data.loading.grouping import assign_groups_and_time
from weka_ordinal.data.loading.tables import Source
from weka_ordinal.data.options import (
    Options,
    find_columns,
    key_by_column,
    validate_options,
    validate_orders,
)
from weka_ordinal.data.parsers import ColumnParser
from weka_ordinal.data.rankings.columns import is_ranking_column
from weka_ordinal.data.targets import ClassTarget, NumberTarget
from weka_ordinal.io.columns import (
    get_label_mask,
    is_numeric_column,
    read_levels,
    sample_unique_values,
)
from weka_ordinal.io.parsing.cells import format_value, normalize_label, strip_text
from weka_ordinal.io.table import AmbiguousInputError, Table

_BY_NAME, _BY_POSITION, _PROPOSED = "by its name", "it comes last", "proposed"
_UNFORMATTED_NUMBER = re.compile(r"-?(?!0\d)[\d.,]+([eE][-+]?\d+)?")
_RANKING_LOADER = InterfaceText("load_rankings", "the command `rank`")
Bins = int | Sequence[float] | None
"""The number of classes to bin a numeric target into, or the bin thresholds."""


@expand_options
def load(source: Source | Dataset, **options: Unpack[ClassOptions]) -> Dataset:
    """Load classes or a continuous target. Ambiguous input raises one error: see `describe`.

    Parameters
    ----------
    source : str, path or table
        A bundled dataset's name; any file or table that `read_table` takes; a description (.toml),
        whose options these override; or a directory of predefined splits, as in `load_folds`.
    target : column
        By default the one that the file declares, else the one called class or target, else the
        last, unless another is more likely.
    order : dict
        Levels from worst to best, by column. Text needs this, or `unordered`.
    unordered : columns or "all"
        Columns whose levels have no order. They get direction 0, as an unordered Categorical
        does. "all" means every column of text that has no `order`.
    class_order : list
        The classes from worst to best.
    directions : +1, -1, 0, "auto", or a dict of them by column
    criteria, ignore : columns
        The only columns to learn from, or those to exclude. By default all are used except
        identifiers, free text and dates, which `notes` then names.
    weights : column
        Holds the row weights. By default an ARFF file's weights, or a column called row_weight.
    bins : int or list of numbers
        Bins a numeric target into this many classes of about equal size, or at these thresholds.
        With as many classes as it has values, each value is a class.
    continuous : bool
        Keep a numeric target as numbers, for regression. `fit`, `cross_validate` and `Experiment`
        assume this for `MonotoneRegressor`.
    missing : list, dict of lists by column, or "none"
        Codes that stand for a missing value, such as -9 or "refused". "none" says that values
        which look like codes are real.
    groups : column, a value per row, or "none"
        Rows of one group stay on one side of every split. By default an identifier column, if
        its values repeat.
    time : column, or a value per row
        Models are then tested on later rows than they were trained on. Neither this column nor the
        groups' is a criterion, unless `criteria` or `directions` names it.
    date_format : str
        The format of the time column, as "%d/%m/%Y", if the dates are ambiguous.
    need_order : bool
        False accepts text with no order, for methods that use none. The order of such classes is
        then arbitrary.
    scheme : str
        As in `load_folds`.
    sheet, header, skip, decimal, encoding
        As in `read_table`.

    Returns
    -------
    Dataset

    Examples
    --------
    >>> load("car")
    <Dataset car: 1,728 rows, 6 criteria, class: unacc < acc < good < vgood>
    """
    return load_class_dataset(source, validate_options(options, ClassOptions))


def load_class_dataset(source: Any, options: Options) -> Dataset:
    if isinstance(source, Dataset):
        return update_dataset(source, options)
    builder = read_class_source(open_source(source, options))
    return builder.build_dataset(NumberDataset if builder.options.get("continuous") else Dataset)


def update_dataset[DatasetT: Dataset](data: DatasetT, options: Options) -> DatasetT:
    """Apply `groups`, and `time` with its `date_format`. Other options raise InputError."""
    options = validate_options(options)
    if "time" in options and "date_format" in options:
        data = replace(data, options={**data.options, "date_format": options.pop("date_format")})
    if options.keys() - {"groups", "time", "need_order"}:
        raise InputError(f"'{data.name}' is already loaded. Pass the options when loading it.")
    return assign_groups_and_time(data, options.get("groups"), options.get("time"))


def read_class_source(data_source: DataSource) -> DatasetBuilder:
    """Read a table as classes or numbers, collecting the errors in the returned builder."""
    table = data_source.table
    if any(attribute.kind == "ranking" for attribute in table.declared.values()):
        raise InputError(t"{table.name} holds rankings, not classes. Use {_RANKING_LOADER}.")
    is_continuous = data_source.options.get("continuous")
    builder, labels = DatasetBuilder(data_source, "numbers" if is_continuous else "classes"), None
    target = _choose_target(builder)
    if (class_order := builder.options.get("class_order")) is not None:
        builder.orders |= validate_orders(table, {target: class_order})
    with builder.collect_errors():
        if is_continuous:
            _read_continuous_target(builder, target)
        else:
            labels = _read_target(builder, target)
    index = len(builder.errors)
    builder.read_features()
    if labels is not None and not labels.ordered and builder.options.get("need_order", True):
        error = make_class_ambiguity(target, labels, builder.values.values())
        builder.errors.insert(index, error)
    reason, option = builder.roles[target].reason, format_option("target")
    is_evident = (reason == _BY_NAME or table.declared) and target == table.names[-1]
    if reason in (_BY_NAME, _BY_POSITION) and not is_evident:
        note = t"Guessed that the target is '{target}' ({reason}). To name it, use {option}."
        builder.notes.append(Message(note))
    if reason == _PROPOSED or (reason == _BY_POSITION and not has_target_name(target)):
        builder.warning = Message(
            t"This assumes that the target is '{target}'. Another {option} needs "
            t"{format_option('class_order')} for text, or {format_option('bins')} for measurements."
        )
    return builder


def _choose_target(builder: DatasetBuilder) -> str:
    table = builder.table
    if (specified := builder.options.get("target")) is not None:
        target, reason = table.find_column(specified), SPECIFIED
    elif len(table.outputs) == 1:
        target, reason = table.outputs[0], "as the file says"
    else:
        target, *others = table.outputs or _filter_target_candidates(builder)
        has_name = has_target_name(target) and target != table.names[-1]
        has_name |= normalize_label(target) in ("class", "target")
        reason = _PROPOSED if others else _BY_NAME if has_name else _BY_POSITION
        has_order = target in builder.orders or "class_order" in builder.options
        if others:
            text = f"Which column is the target: '{target}', or {format_list(map(repr, others))}?"
            message = t"{text} Name it with {format_option('target')}."
            builder.errors.append(AmbiguousInputError(message, {"target": target}))
        elif reason == _BY_POSITION and not has_order and is_ranking_column(table, target):
            raise InputError(
                t"{table.name} holds rankings, not classes. Use {_RANKING_LOADER}, or name the "
                t"class column with {format_option('target')}."
            )
    builder.assign_target([target], reason)
    builder.inferred_options["target"] = target
    return target


def _filter_target_candidates(builder: DatasetBuilder) -> list[str]:
    """Return the target candidates that the options do not rule out, or else all of them."""
    table, options = builder.table, builder.options
    names = find_target_candidates(table, builder.unassigned or table.names)
    directions = options["directions"] if isinstance(options.get("directions"), Mapping) else {}
    criteria = [*find_columns(table, options.get("criteria")), *key_by_column(table, directions)]

    def is_compatible(name: str) -> bool:
        if "class_order" in options:
            cells = sample_unique_values(table.frame[name])
            return 2 * get_label_mask(table, cells, list(options["class_order"])).sum() > len(cells)
        if "bins" in options or options.get("continuous"):
            return is_numeric_column(table, name) and not could_be_class(table, name)
        return True

    return [name for name in names if name not in criteria and is_compatible(name)] or names


def _read_target(builder: DatasetBuilder, target: str) -> pd.Categorical:
    table, order, bins = builder.table, builder.orders.get(target), builder.options.get("bins")
    is_specified = builder.roles[target].reason == SPECIFIED
    is_trusted = is_specified and is_numeric_column(table, target)
    is_trusted |= order is not None or bins is not None
    if not is_trusted and (reason := builder.get_exclusion_reason(target)):
        raise InputError(
            t"'{target}' cannot be the class: it is {'made of ' * (reason != EMPTY)}{reason}. "
            t"Name the class column with {format_option('target')}."
        )
    codes = builder.get_codes(target)
    if order is None:
        builder.schedule_code_check(target, read_column(table, target, None, codes))
    labels, thresholds = _read_classes(table, target, order, bins, codes)
    values = labels if thresholds is None else read_coded_numbers(table, target, codes)
    if thresholds is not None:
        builder.inferred_options["bins"] = thresholds
    y, target_type = labels.codes.astype(np.intp), ClassTarget(tuple(labels.categories.tolist()))
    _set_target(builder, target, values, ParsedTarget(y, target_type, y >= 0))
    return labels


def _read_continuous_target(builder: DatasetBuilder, target: str) -> None:
    table, codes = builder.table, builder.get_codes(target)
    values = read_column(table, target, builder.orders.get(target), codes)
    if not isinstance(values, np.ndarray):
        raise InputError(
            t"The target '{target}' holds levels, such as '{values.categories[0]}', but regression "
            t"needs numbers. Use a classifier, or name another column with "
            t"{format_option('target')}."
        )
    if not np.fmin.reduce(values) < np.fmax.reduce(values):
        raise _make_constant_target_error(target, "fewer than two different values")
    builder.schedule_code_check(target, values)
    parsed = ParsedTarget(values.astype(float), NumberTarget(), ~np.isnan(values))
    _set_target(builder, target, values, parsed)


def _set_target(builder: DatasetBuilder, name: str, values: Any, target: ParsedTarget) -> None:
    """Store `target` and the parser of column `name`, whose cells were read as `values`."""
    builder.target = target
    builder.parsers[name] = ColumnParser.from_column(builder.table, name, values)
    if not target.keep_mask.all():
        rows = builder.table.describe_rows(~target.keep_mask)
        builder.notes.append(f"Left out, with no '{name}': {rows}.")


def _read_classes(
    table: Table, target: str, order: Sequence[Any] | None, bins: Bins, codes: Sequence[Any]
) -> tuple[pd.Categorical, list[float] | None]:
    """Return each row's class, and the bin thresholds or None.

    The result is unordered if the classes are text with no specified order.
    """
    edges = None
    if bins is not None:
        if order is not None:
            raise InputError(t"Omit {format_option('class_order')} with {format_option('bins')}.")
        values = read_coded_numbers(table, target, codes)
        edges = _compute_thresholds(values[~np.isnan(values)], bins)
        labels = _convert_to_classes(values) if edges is None else bin_values(values, edges)
    elif order is not None:
        hint = Message(t"Correct it, list it in the class order, or set {format_option('target')}.")
        labels = read_levels(mask_codes(table, target, codes), target, order, hint)
    elif not isinstance(labels := read_column(table, target, None, codes), pd.Categorical):
        labels = _convert_to_classes(labels)
        _check_class_count(labels, target)
        labels = _restore_spellings(labels, table.frame[target])
    hint = Message(t"Merge some, or use {format_option('bins')}.")
    check_limit("classes", len(labels.categories), f"'{target}'", hint)
    if len(present := labels.unique().dropna()) < 2:
        content = f"only the class '{present[0]}'" if len(present) else "no class"
        raise _make_constant_target_error(target, f"{content}, and at least two are needed")
    return labels, edges


def _make_constant_target_error(target: str, content: str) -> InputError:
    return InputError(t"'{target}' holds {content}. Is it the right {format_option('target')}?")


def bin_values(values: np.ndarray, edges: Sequence[float]) -> pd.Categorical:
    """Bin `values` into ordered classes. A value on a threshold belongs to the lower class."""
    texts = [format_value(float(edge)) for edge in edges]
    between = [f"over {low} up to {high}" for low, high in pairwise(texts)]
    codes = np.where(np.isnan(values), -1, np.searchsorted(edges, values))
    labels = [f"up to {texts[0]}", *between, f"over {texts[-1]}"]
    return pd.Categorical.from_codes(codes, labels, ordered=True)


def _convert_to_classes(values: np.ndarray) -> pd.Categorical:
    codes, classes = pd.factorize(values, sort=True)
    if (classes == np.floor(classes)).all() and (abs(classes) < 2**53).all():
        classes = classes.astype(int)
    return pd.Categorical.from_codes(codes, classes, ordered=True)


def _restore_spellings(labels: pd.Categorical, cells: pd.Series) -> pd.Categorical:
    """Name numeric classes by their first cells, if those are formatted as 75%, 03 or TRUE are."""
    codes, rows = np.unique(labels.codes, return_index=True)
    examples = cells.iloc[rows[codes >= 0]].tolist()
    if all(isinstance(cell, bool) for cell in examples):
        return labels.rename_categories(examples)
    texts = [strip_text(format_value(cell)) for cell in examples]
    is_unformatted = all(map(_UNFORMATTED_NUMBER.fullmatch, texts))
    return labels if is_unformatted else labels.rename_categories(texts)


def _check_class_count(labels: pd.Categorical, target: str) -> None:
    """Raise if the values are too many or all unique, as those of a measurement are."""
    count = len(labels.categories)
    if count > MAX_NUMERIC_CLASSES or count == labels.notna().sum() > MAX_NUMERIC_CLASSES / 2:
        keep = Message(t", keep each value as a class with {format_option('bins', count)}")
        raise AmbiguousInputError(
            t"The target '{target}' has {count:,} different values, too many for classes. "
            t"Predict its values with {format_option('continuous', True)}, which fits "
            t"monotone-regressor. Bin it with {format_option('bins', 4)} or "
            t"{format_option('bins', [10, 20, 30])}{keep * (count <= LIMITS['classes'])}, or name "
            t"another column with {format_option('target')}.",
            {"bins": 4},
        )


def _compute_thresholds(values: np.ndarray, bins: int | Sequence[float]) -> list[float] | None:
    """Return the bin thresholds, or None if each unique value is to be a class."""
    if isinstance(bins, int | np.integer):
        unique = np.unique(values)
        if not 2 <= bins <= len(unique):
            raise InputError(
                t"The target has {format_count(len(unique), 'unique value')}, too few for {bins} "
                t"classes. To use it as a threshold, use {format_option('bins', [float(bins)])}."
            )
        if bins == len(unique):
            return None
        edges = np.quantile(values, np.arange(1, bins) / bins, method="lower")
        edges = np.unique(np.minimum(edges, unique[-2]))  # so that the top class is not empty
        next_values = unique[np.searchsorted(unique, edges) + 1]
        return [*map(_round_threshold, edges.tolist(), next_values, strict=True)]
    edges = np.atleast_1d(pd.to_numeric(np.array(bins, ndmin=1), errors="coerce")).astype(float)
    if not len(edges) or not np.isfinite(edges).all() or (np.diff(edges) <= 0).any():
        actual = format_list(map(format_value, np.atleast_1d(bins))) or "none"
        raise InputError(t"{format_option('bins')} must be finite and increasing, got {actual}.")
    return edges.tolist()


def _round_threshold(threshold: float, next_value: float) -> float:
    """Round a long `threshold` up to the fewest digits that keep it below `next_value`."""
    if float(f"{threshold:.6g}") == threshold:
        return threshold
    exact = Decimal(repr(threshold))
    rounded = (float(Context(digits, ROUND_CEILING).plus(exact)) for digits in range(3, 18))
    return next(value for value in rounded if value < next_value)

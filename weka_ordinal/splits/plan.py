"""Translation of the evaluation options `folds`, `cv` and `split` into train/test splits."""

import warnings
from collections.abc import Iterable, Iterator
from copy import copy
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from weka_ordinal.common.errors import InputError, format_count, format_option
from weka_ordinal.common.validation import check_counts, check_seed
from weka_ordinal.data.dataset import Dataset, Split
from weka_ordinal.splits import grouped
from weka_ordinal.splits.weka import make_percentage_split, make_weka_folds


class SplitPlan(NamedTuple):
    """The splits of each run, and the seed of its repeat. Within a run, no row is tested twice.

    `is_random` is true if another seed gives other splits. If `description` includes the seed,
    `unseeded_description` is the same text without it.
    """

    runs: list[list[Split]]
    seeds: list[int]
    description: str
    notes: tuple[str, ...] = ()
    is_random: bool = False
    unseeded_description: str | None = None


def plan_splits(
    data: Dataset,
    folds: int | None = None,
    seed: int = 1,
    repeats: int = 1,
    cv: Any = None,
    split: float | None = None,
    has_label_corruption: bool = False,
) -> SplitPlan:
    """Return the splits that `cross_validate` uses for the parameters of the same names.

    Deterministic splits may be repeated only if `has_label_corruption` makes the repeats differ.
    """
    check_counts(1, **{format_option("repeats"): repeats})
    check_seed(seed)
    folds, cv, split = validate_protocol(folds, cv, split)
    plans = [_plan_repeat(data, folds, seed + repeat, cv, split) for repeat in range(repeats)]
    first = plans[0]
    if repeats == 1:
        return first
    if not (has_label_corruption or first.is_random):
        option = format_option("repeats")
        raise InputError(t"{option} would only repeat the same {first.description}.")
    runs, seeds = [r for p in plans for r in p.runs], [s for p in plans for s in p.seeds]
    text = f"{first.description}, mean of {repeats} repeats"
    return first._replace(runs=runs, seeds=seeds, description=text)


def validate_protocol(folds: Any, cv: Any, split: Any) -> tuple[int | None, Any, float | None]:
    """Check that at most one of the three is set, and convert an integer `cv` to `folds`."""
    options = {"folds": folds, "cv": cv, "split": split}
    specified = [format_option(name) for name, value in options.items() if value is not None]
    if len(specified) > 1:
        raise InputError(t"Give {specified[0]} or {specified[1]}, not both.")
    if split is not None:
        _parse_percent(split)
    if isinstance(cv, Integral):
        return int(cv), None, None
    return folds, list(cv) if isinstance(cv, Iterator) else cv, split


def _plan_repeat(
    data: Dataset, folds: int | None, seed: int, cv: Any, split: float | None
) -> SplitPlan:
    if cv is not None:
        return _plan_specified_splits(data, cv, seed)
    if data.splits is not None and folds is None and split is None:
        return _plan_specified_splits(data, data.splits, seed, "ready-made split")
    plan = _plan_random_splits if data.time is None else _plan_forward_splits
    return plan(data, 10 if folds is None else folds, seed, split)


def _plan_random_splits(data: Dataset, folds: int, seed: int, split: float | None) -> SplitPlan:
    strata, groups = data.target_type.get_strata(data.y), data.groups
    if split is not None:
        percent = _parse_percent(split)
        text = f"split {percent:g}% train, remainder test"
        if groups is None:
            splits = [make_percentage_split(len(data), percent, seed)]
        else:
            splits = [grouped.make_grouped_split(groups, percent, seed)]
    else:
        text = f"{folds}-fold {'' if strata is None else 'stratified '}cross-validation"
        if groups is None:
            splits = make_weka_folds(strata, len(data), folds, seed)
        else:
            splits = grouped.make_grouped_folds(groups, strata, folds, seed)
    if groups is not None:
        text += f", by {_format_group_name(data)}"
    return SplitPlan([splits], [seed], f"{text}, seed {seed}", (), True, text)


def _plan_forward_splits(data: Dataset, folds: int, seed: int, split: float | None) -> SplitPlan:
    time = np.asarray(data.time)
    if split is None:
        splits = grouped.make_forward_folds(time, folds)
        text = f"{format_count(len(splits), 'period')}, each tested on a model of all before it"
    else:
        splits = [grouped.make_ordered_split(time, _parse_percent(split))]
        text = f"the earliest {len(splits[0][0]) / len(data):.0%} train, remainder test"
    column = f" by '{data.time_column}'" if data.time_column else ""
    notes = []
    if n_shared := sum(_count_rows_in_training_groups(data, pair) for pair in splits):
        notes.append(
            f"{format_count(n_shared, 'test row')} share {_format_group_name(data)} with an "
            "earlier row. The scores apply to later periods, not to new groups."
        )
    return SplitPlan([splits], [seed], f"forward in time{column}: {text}", tuple(notes))


def _plan_specified_splits(
    data: Dataset, cv: Any, seed: int, split_name: str = "given split"
) -> SplitPlan:
    from sklearn.model_selection import TimeSeriesSplit  # slow to import, and rarely needed

    is_splitter = hasattr(cv, "split") and not isinstance(cv, str)
    if not (is_splitter or (isinstance(cv, Iterable) and not isinstance(cv, str))):
        raise InputError(f"cv must be a number, a splitter or a list of (train, test), not {cv!r}.")
    is_time_series = isinstance(cv, TimeSeriesSplit)
    pairs = _run_splitter(cv, data, seed, is_time_series) if is_splitter else cv
    splits = [_validate_split(pair, number, len(data)) for number, pair in enumerate(pairs, 1)]
    if not splits:
        raise InputError("cv yields no split.")
    for number, split in enumerate(() if is_time_series else splits, 1):
        if n_shared := _count_rows_in_training_groups(data, split):
            raise InputError(
                t"In split {number}, {format_count(n_shared, 'test row')} share "
                t"{_format_group_name(data)} with a training row, which inflates the scores. Use "
                t"splits that keep groups together, or {format_option('groups', 'none')}."
            )
    text = " ".join(str(cv).split()) if is_splitter else format_count(len(splits), split_name)
    runs = _group_into_runs(splits, len(data))
    if _needs_seed(cv):
        return SplitPlan(runs, [seed] * len(runs), f"{text}, seed {seed}", (), True, text)
    return SplitPlan(runs, [seed] * len(runs), text)


def _needs_seed(splitter: Any) -> bool:
    return getattr(splitter, "random_state", 0) is None and getattr(splitter, "shuffle", True)


def _run_splitter(splitter: Any, data: Dataset, seed: int, is_time_series: bool) -> list[Split]:
    if _needs_seed(splitter):
        splitter = copy(splitter)
        splitter.random_state = abs(seed)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The groups parameter is ignored")
            splits = list(splitter.split(data.X, data.y, data.groups))
    except ValueError as error:
        hint = t" Name each row's group with {format_option('groups')}."
        suffix = hint if "groups" in str(error) and data.groups is None else ""
        raise InputError(t"{type(splitter).__name__} cannot split: {error}{suffix}") from None
    if is_time_series and data.time is not None:  # the splitter assumes rows sorted by time
        order = np.argsort(data.time, kind="stable")
        return [(order[train], order[test]) for train, test in splits]
    return splits


def _validate_split(pair: Any, number: int, n_rows: int) -> Split:
    if not hasattr(pair, "__len__") or len(pair) != 2:
        raise InputError(f"Split {number} is not a pair of training rows and test rows.")
    sides = []
    for side, value in zip(("training", "test"), pair, strict=True):
        indices = np.asarray(value)
        if indices.dtype == bool and indices.shape == (n_rows,):
            indices = np.flatnonzero(indices)
        if not indices.size:
            raise InputError(f"Split {number} has no {side} row.")
        is_integer_vector = indices.ndim == 1 and indices.dtype.kind in "iu"
        if not is_integer_vector or indices.min() < 0 or indices.max() >= n_rows:
            raise InputError(
                f"Split {number} names a {side} row that does not exist. Use indices from 0 to "
                f"{n_rows - 1:,}, or a mask of {format_count(n_rows, 'row')}."
            )
        sides.append(indices.astype(np.intp))
    if n_shared := int(np.isin(sides[1], sides[0]).sum()):
        raise InputError(f"Split {number} tests on {format_count(n_shared, 'training row')}.")
    return sides[0], sides[1]


def _group_into_runs(splits: list[Split], n_rows: int) -> list[list[Split]]:
    """Group `splits` into equal runs with disjoint test rows, or else into one run per split."""

    def count_disjoint(run: list[Split]) -> int:
        seen = np.zeros(n_rows, dtype=bool)
        for count, (_, test) in enumerate(run):
            if seen[test].any():
                return count
            seen[test] = True
        return len(run)

    size = count_disjoint(splits)
    runs = [splits[start : start + size] for start in range(0, len(splits), size)]
    is_regular = all(count_disjoint(run) == size for run in runs)
    return runs if is_regular else [[split] for split in splits]


def _parse_percent(split: Any) -> float:
    if not (isinstance(split, Real) and 0 < float(split) < 100 and split != 1):
        option = format_option("split")
        raise InputError(t"{option} must be the training fraction, as 0.66 or 66, not {split!r}.")
    return float(split) if float(split) > 1 else round(100 * float(split), 10)


def _count_rows_in_training_groups(data: Dataset, split: Split) -> int:
    train, test = split
    return 0 if data.groups is None else int(np.isin(data.groups[test], data.groups[train]).sum())


def _format_group_name(data: Dataset) -> str:
    return f"'{data.group_column}'" if data.group_column else "a group"

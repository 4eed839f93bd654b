"""How an experiment splits each of its datasets."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from sklearn import model_selection

from weka_ordinal.common.errors import InputError, check_choice
from weka_ordinal.common.validation import check_counts
from weka_ordinal.data.dataset import Dataset
from weka_ordinal.evaluation.cross_validation import cross_validate, evaluate
from weka_ordinal.splits.plan import plan_splits, validate_protocol


@dataclass(frozen=True, eq=False)
class Protocol:
    """The arguments of `cross_validate` that choose the splits, or else a test set."""

    folds: int | None = None
    split: float | None = None
    cv: Any = None
    test: Dataset | None = None

    @classmethod
    def from_options(cls, folds: Any = None, split: Any = None, cv: Any = None) -> Protocol:
        folds, cv, split = validate_protocol(folds, cv, split)
        if folds is not None:
            check_counts(2, folds=folds)
        splitter = _make_splitter(**cv) if isinstance(cv, Mapping) else cv
        return cls(folds and int(folds), split, splitter)

    @property
    def is_specified(self) -> bool:
        return any(value is not None for value in vars(self).values())

    def run(self, estimator: Any, data: Dataset, seed: int, **options: Any) -> Any:
        if self.test is not None:
            return evaluate(estimator, data, self.test, seed=seed, **options)
        splitting = {"cv": self.cv, "split": self.split}
        return cross_validate(estimator, data, self.folds, seed, **splitting, **options)

    def describe_splits(self, data: Dataset, seed: int) -> tuple[str, bool]:
        """Validate the splits. Return their description, and whether they depend on `seed`."""
        if self.test is not None:
            return f"test set {self.test.name}", False
        plan = plan_splits(data, self.folds, seed, 1, self.cv, self.split)
        return plan.unseeded_description or plan.description, plan.is_random

    def reindex_splits(self, data: Dataset, larger: Dataset, seed: int) -> Protocol:
        """Return the splits of `data` as row indices into `larger`, a superset of it."""
        if self.test is not None or len(larger) == len(data):
            return self
        indices = larger.X.index.get_indexer(data.X.index)
        runs = plan_splits(data, self.folds, seed, 1, self.cv, self.split).runs
        return Protocol(cv=[(indices[train], indices[test]) for run in runs for train, test in run])

    def get_key_parts(self) -> Any:
        """Return the values that contribute to a task's key."""
        return [*vars(replace(self, test=None)).values(), self.test and self.test.digest]


def _make_splitter(splitter: str = "", **parameters: Any) -> Any:
    names = [name for name in model_selection.__all__ if _is_splitter(name)]
    check_choice("scikit-learn splitter", splitter, names)
    try:
        return getattr(model_selection, splitter)(**parameters)
    except (TypeError, ValueError) as error:
        raise InputError(f"Cannot make the splitter {splitter}: {error}") from None


def _is_splitter(name: str) -> bool:
    return name.endswith(("Fold", "Split", "Out")) and not name.startswith("Base")

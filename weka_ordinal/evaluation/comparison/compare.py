"""`compare`, and the comparison of any learners with one reference learner."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from weka_ordinal.base.tags import get_target_name
from weka_ordinal.bridge.classifier import WekaClassifier
from weka_ordinal.common.errors import InputError, format_count
from weka_ordinal.data.dataset import Dataset
from weka_ordinal.data.loading.dispatch import load_dataset
from weka_ordinal.data.targets import ClassTarget, RankingTarget
from weka_ordinal.display.report import (
    KeyValueTable,
    Paragraph,
    Report,
    ReportTable,
    Section,
    format_number,
)
from weka_ordinal.evaluation.comparison.classifiers import compare_classifiers
from weka_ordinal.evaluation.comparison.results import Comparison, LearnerComparison
from weka_ordinal.evaluation.cross_validation import cross_validate
from weka_ordinal.evaluation.key_scores import BASELINE_TITLES
from weka_ordinal.evaluation.results import Evaluation
from weka_ordinal.registry import get_learner_name, make_learner, prepare_learner_and_data
from weka_ordinal.registry.weka_equivalents import has_weka_equivalent
from weka_ordinal.splits.plan import plan_splits


def compare(
    learners: Any,
    data: Any,
    folds: int | None = None,
    seed: int = 1,
    *,
    against: Any = None,
    **options: Any,
) -> Comparison:
    """Cross-validate learners on the same splits, and compare their predictions row by row.

    Parameters
    ----------
    learners : estimator, name, a list of them, or None
        Each is compared with its Weka equivalent. Two learners, of which at least one has no
        equivalent, are compared with each other. None means olm, osdl, b-osdl, 2b-osdl and occ, or
        on rankings the pairwise ranker. "naive-bayes" checks the conversion of classes to rankings.
    data : Dataset, or what `load` takes
    folds, seed : int
        As in `cross_validate`.
    against : estimator or name, optional
        The reference learner, in place of the Weka equivalents.
    **options
        Those of `load`.

    Returns
    -------
    Comparison
        It has `agrees`, and for each of its `learners` the rows that differ and both times.

    Examples
    --------
    >>> compare("osdl", "car", against="osdl interpolation=0.5").agrees
    True
    """
    specs = learners if isinstance(learners, list | tuple) else [learners]
    specs = [spec for spec in specs if spec is not None]
    if specs == ["naive-bayes"]:
        from weka_ordinal.evaluation.comparison.naive_bayes import compare_naive_bayes

        dataset = load_dataset(data, target_name="classes", need_order=False, **options)
        return compare_naive_bayes(dataset)
    estimators = [make_learner(spec) for spec in (*specs, against) if spec is not None]
    if against is None and len(specs) == 2 and not all(map(_has_weka_equivalent, estimators)):
        *specs, against = specs
    if against is not None and not specs:
        raise InputError(f"Specify a learner to compare with {get_learner_name(against)}.")
    if against is not None and all(isinstance(model, WekaClassifier) for model in estimators):
        data = prepare_learner_and_data(estimators[0], data, **options)[1]
    else:
        target_name = get_target_name(estimators[0]) if estimators else None
        data = load_dataset(data, target_name=target_name, **options)
    if data.target_type.noun not in _WEKA_COMPARISONS:
        raise InputError(
            f"Row-by-row comparison is for classes and rankings, but '{data.target}' is "
            "continuous. Compare the regressors' scores by cross-validation or in an experiment."
        )
    if against is not None:
        return _compare_with_reference(_evaluate_all([*specs, against], data, folds, seed), data)
    return _WEKA_COMPARISONS[data.target_type.noun](specs, data, folds, seed)


def _compare_rankers(specs: Sequence[Any], data: Any, folds: int | None, seed: int) -> Comparison:
    from weka_ordinal.evaluation.comparison.rankers import compare_rankers

    rankers = [make_learner(spec) for spec in specs]
    return compare_rankers(data, rankers, folds=10 if folds is None else folds, seed=seed)


def _is_native_pairwise_ranker(ranker: Any) -> bool:
    from weka_ordinal.ranking.pairwise.ranker import PairwiseRanker

    base = getattr(ranker, "ranker", ranker)
    return base is None or (isinstance(base, PairwiseRanker) and base.estimator is None)


_WEKA_COMPARISONS = {ClassTarget.noun: compare_classifiers, RankingTarget.noun: _compare_rankers}
_EQUIVALENCE_CHECKS = {
    ClassTarget.noun: has_weka_equivalent,
    RankingTarget.noun: _is_native_pairwise_ranker,
}


def _has_weka_equivalent(learner: Any) -> bool:
    target = get_target_name(learner)
    return target in _EQUIVALENCE_CHECKS and _EQUIVALENCE_CHECKS[str(target)](learner)


def _evaluate_all(
    specs: Sequence[Any], data: Dataset, folds: int | None, seed: int
) -> list[Evaluation]:
    """Cross-validate every learner on the same splits of `data`."""
    datasets = [prepare_learner_and_data(spec, data)[1] for spec in specs]
    plan, evaluations = plan_splits(data, folds, seed), []
    for spec, dataset in zip(specs, datasets, strict=True):
        if len(dataset) == len(data):
            evaluations.append(cross_validate(spec, dataset, folds, seed))
            continue
        # A Weka learner's dataset includes the unlabeled rows, which would change its folds.
        indices = dataset.X.index.get_indexer(data.X.index)
        splits = [(indices[train], indices[test]) for run in plan.runs for train, test in run]
        evaluation = cross_validate(spec, dataset, seed=seed, cv=splits)
        evaluations.append(replace(evaluation, protocol=plan.description))
    return evaluations


def _compare_with_reference(evaluations: Sequence[Evaluation], data: Dataset) -> Comparison:
    """Compare each of `evaluations` with the last."""
    against, columns = evaluations[-1], ("learner", "against")
    scores = [{"name": e.learner, "seconds": e.seconds, **e.scores} for e in evaluations]
    learners = [
        LearnerComparison.from_evaluations(evaluation.learner, evaluation, against, columns, fields)
        for evaluation, fields in zip(evaluations[:-1], scores[:-1], strict=True)
    ]
    settings, total = {"Test mode": against.protocol}, format_count(len(against.rows), "row")
    overview = KeyValueTable("", {"Target": f"{data.target}: {data.target_type}", **settings})
    sections: list[Section] = [overview, _build_score_table(evaluations)]
    sections += [section for entry in learners for section in entry.sections]
    for entry in learners:
        text = f"{entry.name} differs from {against.learner} on {entry.mismatches:,} of {total}."
        sections.append(Paragraph(text))
    report = Report(
        f"Against {against.learner} on {data.name}",
        sections,
        notes=list(dict.fromkeys(note for e in evaluations for note in e.notes)),
        provenance={**settings, f"SHA-256 of {data.name}": data.digest},
    )
    agrees = not any(entry.mismatches for entry in learners)
    fields = {"protocol": against.protocol, "agrees": agrees, "against": scores[-1]}
    fields |= against.baseline_scores
    fields["learners"] = [entry.json_fields for entry in learners]
    return Comparison(data, learners, agrees, report, fields, against=against)


def _build_score_table(evaluations: Sequence[Evaluation]) -> ReportTable:
    rows = [
        [evaluations[0].scorers[name].title, *(format_number(e.scores[name]) for e in evaluations)]
        for name in evaluations[0].scores
        if all(name in e.scores for e in evaluations)
    ]
    for name in evaluations[0].baseline_scores:
        values = (format_number(e.baseline_scores[name]) for e in evaluations)
        rows.append([BASELINE_TITLES[name], *values])
    rows.append(["Seconds", *(f"{e.seconds:.3f}" for e in evaluations)])
    return ReportTable("Scores", ["Score", *(e.learner for e in evaluations)], rows)

"""The commands that evaluate and compare learners."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Exit, Option

from weka_ordinal.cli.options import (
    Coverage,
    Data,
    DataOptions,
    Folds,
    Json,
    PerClass,
    ProtocolOptions,
    Report,
    Seed,
    expand_option_groups,
)
from weka_ordinal.cli.output import check_outputs, print_result
from weka_ordinal.common.errors import InputError
from weka_ordinal.common.files import expand_home

_LEARNER_HELP = (
    "A name such as monotone, rules, clm or osdl; a scikit-learn class; or a Weka command "
    'line. Put its options in the same quotes: "osdl -B -C MAX".'
)
_COSTS_HELP = 'Also score by a cost matrix, as Weka\'s -m does: a cost file, or "[0 1; 5 0]".'
_PAIR_HELP = (
    "Each is compared with its Weka equivalent; by default olm, osdl, b-osdl, 2b-osdl and occ, or "
    "pairwise for rankings. Two learners are compared with each other if one has no equivalent. "
    "naive-bayes checks the conversion of classes into rankings."
)
_RECOMMENDED_RANKER_NOTE = (
    "This is the pairwise ranker of Cheng and Hüllermeier's paper. The recommended ranker, which "
    "is usually more accurate, is --ranker label-ranker."
)
_RANKER_HELP = (
    'A ranker such as tree-ranker, with any parameters: "pairwise voting=binary". By default '
    "pairwise, or label-ranker with --max-error."
)


@expand_option_groups
def run_cv(
    data: Data,
    learner: Annotated[str, Argument(metavar="LEARNER", help=_LEARNER_HELP)],
    coverage: Coverage = None,
    per_class: PerClass = False,
    costs: Annotated[str | None, Option(metavar="FILE", help=_COSTS_HELP)] = None,
    as_json: Json = False,
    report: Report = None,
    *,
    protocol: ProtocolOptions,
    options: DataOptions,
) -> None:
    """Evaluate a learner, with a Weka-style summary.

    The default is 10-fold cross-validation. DATA may be a directory of predefined splits.
    """
    check_outputs(report, inputs=[data, protocol.test, learner, costs])
    result = protocol.run(
        learner, data, coverage=coverage, per_class=per_class, costs=costs, **options.keywords
    )
    print_result(result, as_json, report)


@expand_option_groups
def run_compare(
    data: Data,
    learners: Annotated[list[str] | None, Argument(metavar="LEARNER", help=_PAIR_HELP)] = None,
    against: Annotated[
        str | None, Option(metavar="LEARNER", help="Compare with this learner instead of Weka.")
    ] = None,
    folds: Folds = None,
    seed: Seed = 1,
    as_json: Json = False,
    report: Report = None,
    *,
    options: DataOptions,
) -> None:
    """Compare the predictions of learners row by row. The exit status is 1 if they differ."""
    from weka_ordinal.evaluation.comparison.compare import compare

    check_outputs(report, inputs=[data, against, *(learners or ())])
    result = compare(learners, data, folds, seed, against=against, **options.keywords)
    print_result(result, as_json, report)
    raise Exit(0 if result.agrees else 1)


@expand_option_groups
def run_rank(
    data: Data,
    ranker: Annotated[str | None, Option(metavar="LEARNER", help=_RANKER_HELP)] = None,
    base: Annotated[
        str | None, Option(metavar="LEARNER", help="pairwise: the classifier for each pair.")
    ] = None,
    ridge: Annotated[float | None, Option(help="pairwise: the L2 penalty.")] = None,
    method: Annotated[
        Literal["auto", "votes", "probabilities"], Option(help="What --threshold applies to.")
    ] = "auto",
    members: Annotated[int | None, Option(help="Ensemble size; 10 by default.")] = None,
    threshold: Annotated[
        list[float] | None, Option(metavar="FRACTION", help="Above 0.5 and at most 1. Repeatable.")
    ] = None,
    max_error: Annotated[
        float | None, Option(help="Abstain so that the pair error stays below this value.")
    ] = None,
    confidence: Annotated[float, Option(help="Confidence level of --max-error.")] = 0.9,
    show: Annotated[
        int | None, Option(metavar="ROW", help="Show the prediction for this row (1-based).")
    ] = None,
    from_classes: Annotated[
        bool, Option("--from-classes", help="Convert classes to rankings with naive Bayes.")
    ] = False,
    as_json: Json = False,
    report: Report = None,
    *,
    protocol: ProtocolOptions,
    options: DataOptions,
) -> None:
    """Evaluate label ranking with abstention."""
    from weka_ordinal.data.loading.rankings import load_ranking_dataset
    from weka_ordinal.datasets.naive_bayes import rankings_from_classes
    from weka_ordinal.ranking.abstention.ranker import AbstainingRanker
    from weka_ordinal.ranking.partial_orders import check_threshold

    check_outputs(report, inputs=[data, protocol.test, ranker, base])
    model = AbstainingRanker(
        _make_ranker(ranker, base, ridge),
        method=method,
        n_members=members,
        max_error=max_error,
        confidence=confidence,
    )
    model.set_params(ranker=model.base_ranker)  # so that the result names it
    if threshold and max_error is not None:
        raise InputError("--max-error chooses the threshold. Use it or --threshold, not both.")
    for value in threshold or ():
        check_threshold(value)
    if threshold:
        model.set_params(threshold=threshold[0])
    if from_classes:
        rankings = rankings_from_classes(data, **options.keywords)
    else:
        rankings = load_ranking_dataset(data, options.keywords)
    if show is not None and not 1 <= show <= len(rankings):
        raise InputError(f"--show takes a row from 1 to {len(rankings):,}, not {show}.")
    result = protocol.run(model, rankings)
    if ranker is None and max_error is None:
        result = replace(result, run_notes=(*result.run_notes, _RECOMMENDED_RANKER_NOTE))
    print_result(result.with_display_options(threshold, show and show - 1), as_json, report)


def _make_ranker(name: str | None, base: str | None, ridge: float | None) -> Any:
    from weka_ordinal.ranking.pairwise.ranker import PairwiseRanker
    from weka_ordinal.registry import make_learner

    if base is None and ridge is None:
        return make_learner(name) if name else None
    ranker = make_learner(name or "pairwise")
    if not isinstance(ranker, PairwiseRanker) or not (base is None or ridge is None):
        raise InputError("Give --base or --ridge, not both, and only with the pairwise ranker.")
    if base is None:
        return ranker.set_params(ridge=ridge)
    return ranker.set_params(estimator=make_learner(base))


def run_experiment(
    file: Annotated[Path, Argument(metavar="FILE.toml", help="The experiment definition.")],
    output: Annotated[
        Path | None, Option(metavar="DIR", help="The output directory; by default FILE-results.")
    ] = None,
    jobs: Annotated[
        int | None, Option(metavar="N", help="Tasks to run in parallel; -1 for one per core.")
    ] = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run the tasks on this Dask cluster.")
    ] = None,
    timeout: Annotated[
        float | None, Option(metavar="SECONDS", help="Stop any task that takes longer.")
    ] = None,
    as_json: Json = False,
    report: Report = None,
) -> None:
    """Run and compare many learners on many datasets. A rerun skips completed tasks.

    A minimal FILE.toml has sets = ["car", "my_directory"] and, on the next line,
    learners = ["osdl", "my_file.py:MyClass"]. The exit status is 1 if a task failed.
    """
    from weka_ordinal.experiments.experiment import Experiment

    plan = Experiment.from_toml(file, output)
    if report and plan.output and expand_home(report).parent.resolve() == plan.output.resolve():
        plan.output.mkdir(parents=True, exist_ok=True)
    check_outputs(report, inputs=[file, *(path for entry in plan.sets for path in entry.files)])
    results = plan.run(jobs, scheduler, timeout=timeout)
    print_result(results, as_json, report)
    raise Exit(1 if len(results.failures) else 0)

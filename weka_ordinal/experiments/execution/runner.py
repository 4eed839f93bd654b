"""Execution of a plan: stored tasks are skipped, and the others are stored as they finish."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from weka_ordinal.common.progress import track_progress
from weka_ordinal.experiments.execution.planning import TaskPlan, emit_warning
from weka_ordinal.experiments.execution.tasks import Task, TaskResult
from weka_ordinal.experiments.execution.workers import TaskResults
from weka_ordinal.experiments.results.export import remove_files
from weka_ordinal.experiments.results.results import ExperimentResults, read_experiment
from weka_ordinal.experiments.store import Store, is_results_directory

Runner = Callable[[list[Task]], TaskResults]


def run_plan(
    plan: TaskPlan, settings: dict[str, Any], output: Path | None, runner: Runner
) -> ExperimentResults:
    """Run `plan`, and store `settings` in the index. Without `output`, nothing is stored."""
    if output is None:
        with TemporaryDirectory() as temp_path:
            return replace(_run(plan, settings, Store(Path(temp_path)), runner), folder=None)
    store = Store(output)
    with store.acquire_lock():
        if is_results_directory(output):
            # Tables of an earlier plan must not outlive it, even if this run is interrupted.
            remove_files(output, ExperimentResults(store.read_index(), {}, output).file_stems)
        results = _run(plan, settings, store, runner)
        results.export(output)
    return results


def _run(
    plan: TaskPlan, settings: dict[str, Any], store: Store, runner: Runner
) -> ExperimentResults:
    index = {**settings, "sets": plan.sets, "cells": plan.entries}
    store.write_index(index)
    store.archive_outdated(plan.tasks)
    pending: list[Task] = []
    errors: dict[str, str] = {}
    reported: set[str] = set()  # one error usually recurs at every level and in every repeat

    def store_result(result: TaskResult) -> None:
        if result.predictions is not None:
            store.write_predictions(result.key, result.predictions)
        if result.record is not None:
            store.write_record(result.key, result.record)
        else:
            task, errors[result.key] = plan.tasks[result.key], str(result.error)
            message = f"{task.learner} failed on {task.dataset}: {result.error}"
            if message not in reported:
                reported.add(message)
                emit_warning(message)

    for key, task in plan.tasks.items():
        if (record := store.read_record(key)) and record.get("score_keys") == task.score_keys:
            continue
        if record and (predictions := store.read_predictions(key)):
            store_result(task.rescore(record, predictions))
        else:
            pending.append(task)
    pending.sort(key=lambda task: -task.data.X.size)  # largest first, to balance the workers
    if pending:
        with closing(runner(pending)) as results:
            for result in track_progress(results, "Tasks", len(pending)):
                store_result(result)
    for entry in plan.entries:
        entry["error"] = errors.get(entry["key"], entry["error"])
    store.write_index(index)
    n_computed = sum(task.key not in errors for task in pending)
    return replace(read_experiment(store.directory), computed=n_computed)

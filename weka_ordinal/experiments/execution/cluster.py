"""Execution of tasks on a Dask cluster, whose workers need no access to the user's files."""

import threading
import warnings
from collections.abc import Iterable, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack
from types import ModuleType
from typing import Any

import cloudpickle

from weka_ordinal.common.errors import InputError, InputWarning, WekaOrdinalError
from weka_ordinal.experiments.execution.tasks import Task, TaskResult, format_error
from weka_ordinal.experiments.execution.worker_process import WorkerProcess, format_crash_message
from weka_ordinal.experiments.execution.workers import TaskResults, make_send_failure, run_in_worker

try:
    import distributed
except ImportError:
    raise InputError(
        'A scheduler needs Dask. In the checkout, run: pip install ".[dask]"'
    ) from None

_CONNECT_TIMEOUT_SECONDS = 10
_thread_state = threading.local()


def run_on_cluster(
    tasks: Sequence[Task], scheduler: Any, user_modules: Iterable[ModuleType], timeout: float | None
) -> TaskResults:
    """Yield each task's result as it finishes. `scheduler` is an address or a connected Client."""
    with ExitStack() as stack:
        is_client = isinstance(scheduler, distributed.Client)
        client = scheduler if is_client else stack.enter_context(_connect_client(scheduler))
        if not client.nthreads():
            warnings.warn("Waiting for a Dask worker to join.", InputWarning, stacklevel=2)
            client.wait_for_workers(1)
        for module in user_modules:
            if module.__name__ not in cloudpickle.list_registry_pickle_by_value():
                cloudpickle.register_pickle_by_value(module)
                stack.callback(cloudpickle.unregister_pickle_by_value, module)
        yield from _submit_tasks(client, tasks, timeout)


def _connect_client(address: str) -> Any:
    try:
        return distributed.Client(address, timeout=_CONNECT_TIMEOUT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address} ({error}). Give the address that "
            "`dask scheduler` prints."
        ) from None


def _submit_tasks(client: Any, tasks: Sequence[Task], timeout: float | None) -> TaskResults:
    """Limit the submitted tasks to twice the cluster's threads, since each holds its data."""
    pending = list(reversed(tasks))
    task_keys: dict[Any, str] = {}
    completed_futures = distributed.as_completed(loop=client.loop)
    try:
        while pending or task_keys:
            thread_count = sum(client.nthreads().values()) if pending else 0
            capacity = 2 * max(1, thread_count) - len(task_keys)
            for task in [pending.pop() for _ in range(min(capacity, len(pending)))]:
                try:
                    pickled = cloudpickle.dumps(task.run)
                except Exception as error:
                    yield make_send_failure(task.key, format_error(error))
                else:
                    future = client.submit(_run_task, task.key, pickled, timeout, pure=False)
                    task_keys[future] = task.key
                    completed_futures.add(future)
            if task_keys:
                future = next(completed_futures)
                yield _get_result(future, task_keys.pop(future))
    except Exception as error:
        if isinstance(error, CancelledError | OSError) or client.status != "running":
            raise WekaOrdinalError(
                "The connection to the Dask scheduler was lost. Completed tasks are stored, so "
                "run the experiment again."
            ) from None
        raise
    finally:
        if task_keys and client.status == "running":
            client.cancel(list(task_keys))


def _get_result(future: Any, key: str) -> TaskResult:
    if future.status != "error":
        return future.result()
    error = future.exception()
    is_killed = isinstance(error, distributed.KilledWorker)
    return TaskResult(key, error=format_crash_message() if is_killed else format_error(error))


def _run_task(key: str, pickled: bytes, timeout: float | None) -> TaskResult:
    # Each Dask thread runs its tasks in a subprocess. Dask cannot stop a thread at a timeout, and
    # it counts the death of a Dask worker against every task on that worker.
    worker = vars(_thread_state).setdefault("worker", WorkerProcess())
    return run_in_worker(worker, key, pickled, timeout)

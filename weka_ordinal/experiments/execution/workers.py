"""Execution of tasks on this machine. The caller stores the results that workers return."""

import os
from collections.abc import Generator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import closing
from queue import SimpleQueue

import cloudpickle
from joblib import cpu_count

from weka_ordinal.experiments.execution.tasks import Task, TaskResult, format_error
from weka_ordinal.experiments.execution.worker_process import (
    UnpickleCallError,
    WorkerLostError,
    WorkerProcess,
)

TaskResults = Generator[TaskResult]

_THREAD_VARIABLES = (
    "NUMBA_NUM_THREADS",
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
)


def run_locally(tasks: Sequence[Task], n_jobs: int | None, timeout: float | None) -> TaskResults:
    """Yield each task's result as it finishes."""
    if n_jobs is None and timeout is None:
        return _run_sequentially(tasks)
    n_jobs = n_jobs or 1
    worker_count = n_jobs if n_jobs > 0 else cpu_count() + 1 + n_jobs
    return _run_in_pool(tasks, max(1, min(worker_count, len(tasks))), timeout)


def run_in_worker(
    worker: WorkerProcess, key: str, pickled: bytes, timeout: float | None
) -> TaskResult:
    """Return the result of a pickled `Task.run`, or a failure if the worker dies."""
    try:
        return worker.run_pickled(pickled, timeout)
    except WorkerLostError as error:
        return TaskResult(key, error=str(error))
    except UnpickleCallError as error:
        return make_send_failure(key, str(error))


def make_send_failure(key: str, reason: str) -> TaskResult:
    return TaskResult(key, None, f"It cannot be sent to a worker process. {reason}", False)


def _run_sequentially(tasks: Sequence[Task]) -> TaskResults:
    """Run external learners in a worker, and built-in ones in-process to avoid its startup."""
    with closing(WorkerProcess()) as worker:
        try:
            for task in tasks:
                result = _send_task(worker, task, None) if task.is_external else None
                yield result if result and result.was_sent else task.run()
        except BaseException:
            worker.terminate()
            raise


def _run_in_pool(tasks: Sequence[Task], worker_count: int, timeout: float | None) -> TaskResults:
    thread_count = str(max(1, cpu_count() // worker_count))
    environment = {name: os.environ.get(name, thread_count) for name in _THREAD_VARIABLES}
    workers = [WorkerProcess(environment) for _ in range(worker_count)]
    idle_workers: SimpleQueue[WorkerProcess] = SimpleQueue()
    for worker in workers:
        idle_workers.put(worker)

    def run_task(task: Task) -> TaskResult:
        worker = idle_workers.get()
        try:
            return _send_task(worker, task, timeout)
        finally:
            idle_workers.put(worker)

    pool = ThreadPoolExecutor(worker_count)
    try:
        for future in as_completed([pool.submit(run_task, task) for task in tasks]):
            yield future.result()
    except BaseException:
        pool.shutdown(wait=False, cancel_futures=True)
        for worker in workers:
            worker.terminate()
        raise
    finally:
        pool.shutdown()
        for worker in workers:
            worker.close()


def _send_task(worker: WorkerProcess, task: Task, timeout: float | None) -> TaskResult:
    try:
        pickled = cloudpickle.dumps(task.run)
    except Exception as error:
        return make_send_failure(task.key, format_error(error))
    return run_in_worker(worker, task.key, pickled, timeout)

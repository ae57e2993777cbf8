"""Worker processes that receive the shared data once and then run jobs.

`multiprocessing.Pool` hangs when a worker dies. This module imports no numerical library, so that
a worker can limit its threads before one is loaded.
"""

import errno
import os
import pickle
import traceback
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass
from multiprocessing.connection import wait
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from engine.core.child_process import ChildProcess, PipeConnection

POLL_INTERVAL_SECONDS = 0.1
# Small, since idle workers take memory before the dataset's needs are known.
_MAX_IDLE_WORKER_COUNT = 4
_idle_workers: list[ChildProcess] = []


@dataclass(frozen=True)
class JobFailure:
    """Why a job has no result. An exception's text is omitted, since it may quote student data."""

    # The exception's class and where it was raised, or None if the worker died.
    cause: str | None
    is_out_of_memory: bool = False


def prestart_workers(worker_count: int | None = None) -> None:
    """Start idle workers for the next run, so that they import libraries in the background."""
    while len(_idle_workers) < min(
        worker_count or os.process_cpu_count() or 1, _MAX_IDLE_WORKER_COUNT
    ):
        _idle_workers.append(ChildProcess(_run_worker))


def stop_idle_workers() -> None:
    while _idle_workers:
        _idle_workers.pop().kill()


def run_jobs[Shared, Job, Result](
    job_function: Callable[[Shared, Job], Result],
    shared_data: Shared,
    jobs: Iterator[Job],
    worker_count: int,
    on_poll: Callable[[], None],
) -> Generator[tuple[Job, Result | JobFailure]]:
    """Yield each job with the result of `job_function(shared_data, job)`, as it finishes.

    `on_poll` is called about every `POLL_INTERVAL_SECONDS`, and may raise to cancel. Every worker
    is killed when the generator ends, however it ends.
    """
    shared_payload = pickle.dumps((job_function, shared_data))
    busy_workers: dict[Any, tuple[ChildProcess, Job]] = {}
    retried_jobs: list[Job] = []

    def assign_job(job: Job | None) -> None:
        if job is not None:
            worker = _idle_workers.pop() if _idle_workers else ChildProcess(_run_worker)
            busy_workers[worker.pipe] = worker, job

    try:
        for _ in range(worker_count):
            assign_job(next(jobs, None))
        stop_idle_workers()
        while busy_workers:
            on_poll()
            for pipe in wait(list(busy_workers), POLL_INTERVAL_SECONDS):
                worker, job = busy_workers[pipe]
                try:
                    result = worker.pipe.recv()
                    if result is None:
                        # The worker is ready to read, so these sends cannot block cancellation.
                        worker.pipe.send_bytes(shared_payload)
                        worker.pipe.send(job)
                        continue
                except EOFError, OSError:
                    busy_workers.pop(pipe)[0].kill()
                    # Retry once. A second death is attributed to the job.
                    if any(job is retried_job for retried_job in retried_jobs):
                        yield job, JobFailure(None)
                        assign_job(next(jobs, None))
                    else:
                        retried_jobs.append(job)
                        assign_job(job)
                    continue
                yield job, result
                if (next_job := next(jobs, None)) is None:
                    busy_workers.pop(pipe)[0].kill()
                    continue
                busy_workers[pipe] = worker, next_job
                try:
                    worker.pipe.send(next_job)
                except OSError:
                    continue  # The worker has died, which the next read reports.
    finally:
        for worker, _job in busy_workers.values():
            worker.kill()


def _run_worker(pipe: PipeConnection) -> None:
    """Send None when ready, receive the shared payload, then send one result per job."""
    import engine.validation.task  # noqa: F401  Preloaded while the worker is idle.

    pipe.send(None)
    shared_payload, job_payload = pipe.recv_bytes(), pipe.recv_bytes()
    job_function, shared_data = pickle.loads(shared_payload)
    del shared_payload
    # Also limit libraries that the main script loaded before this function ran.
    threadpool_limits(1)
    while True:
        try:
            result = job_function(shared_data, pickle.loads(job_payload))
        except Exception as error:
            result = _create_job_failure(error)
        pipe.send(result)
        job_payload = pipe.recv_bytes()


def _create_job_failure(error: Exception) -> JobFailure:
    frame, line_number = list(traceback.walk_tb(error.__traceback__))[-1]
    file_name = "/".join(Path(frame.f_code.co_filename).parts[-2:])
    is_out_of_memory = isinstance(error, MemoryError) or (
        isinstance(error, OSError) and error.errno == errno.ENOMEM
    )
    return JobFailure(f"{type(error).__name__} ({file_name}:{line_number})", is_out_of_memory)

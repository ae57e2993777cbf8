"""The thread that sends requests to the engine's process, so that the window never waits."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from queue import SimpleQueue
from typing import Any

import shiboken6
from PySide6.QtCore import QObject, QThread, Signal

from engine.api.engine_process import EngineProcess, RequestCancelledError
from engine.api.requests.base import Command, Query, Request, WriteCommand
from engine.core.errors import InternalError, PermanenciaError, convert_exception
from engine.core.findings import Finding

type ErrorCallback = Callable[[Finding], object]


@dataclass(eq=False)
class _Submission:
    requests: Iterable[Request[Any]]
    # Reduces the responses to one result. It runs in the client's thread.
    combine: Callable[[Iterator[Any]], Any]
    owner: QObject
    topic: Hashable
    on_result: Callable[[Any], object] | None
    on_error: ErrorCallback | None
    is_command: bool = False
    is_write: bool = False
    # A superseded submission gets no callback. A cancelled one also stops its work.
    is_superseded: bool = False
    is_cancelled: bool = False


class EngineClient(QThread):
    """Executes requests one at a time, in order. Callbacks run in the window's thread."""

    progress_changed = Signal(object)
    busy_changed = Signal(bool)
    # Carries an InternalError.
    request_failed = Signal(object)
    # Carries whether the file was written.
    write_finished = Signal(bool)
    # Carries findings about the files that a restarted engine found changed.
    files_changed = Signal(object)
    _reply_received = Signal(object, object)

    def __init__(self) -> None:
        super().__init__()
        self._queue: SimpleQueue[_Submission | None] = SimpleQueue()
        self._submissions: list[_Submission] = []
        self._reply_received.connect(self._deliver_reply)

    @property
    def is_busy(self) -> bool:
        return bool(self._submissions)

    @property
    def has_pending_writes(self) -> bool:
        return any(submission.is_write for submission in self._submissions)

    def submit_request[Response](
        self,
        owner: QObject,
        request: Request[Response],
        on_result: Callable[[Response], object] | None = None,
        on_error: ErrorCallback | None = None,
        topic: Hashable = None,
    ) -> None:
        """Queue `request`. Neither callback is called once `owner` has been deleted.

        A query or job supersedes the owner's earlier one on the same `topic`.
        """
        submission = _Submission([request], next, owner, topic, on_result, on_error)
        submission.is_command = isinstance(request, Command)
        submission.is_write = isinstance(request, WriteCommand)
        self._enqueue_submission(submission)

    def submit_queries[Response, Result](
        self,
        owner: QObject,
        queries: Iterable[Query[Response]],
        combine: Callable[[Iterator[Response]], Result],
        on_result: Callable[[Result], object],
        topic: Hashable = None,
    ) -> None:
        """Queue several queries as one. `combine` runs in this thread, and must touch no widget."""
        self._enqueue_submission(_Submission(queries, combine, owner, topic, on_result, None))

    def cancel_requests(self) -> None:
        """Stop every pending query and job. Commands still run."""
        for submission in self._submissions:
            if not submission.is_command:
                submission.is_superseded = submission.is_cancelled = True

    def close(self) -> None:
        """Finish any pending writes, drop everything else, and stop the engine."""
        for submission in self._submissions:
            if not submission.is_write:
                submission.is_superseded = submission.is_cancelled = True
        self._queue.put(None)
        self.wait()

    def run(self) -> None:
        engine = EngineProcess(self.progress_changed.emit, self.files_changed.emit)
        # Start eagerly, so that its libraries load while the user chooses a file. If it cannot
        # start, the first request reports that.
        with suppress(OSError):
            engine.start()
        try:
            while submission := self._queue.get():
                self._reply_received.emit(submission, _execute_submission(engine, submission))
        finally:
            engine.stop()

    def _enqueue_submission(self, submission: _Submission) -> None:
        for pending in self._submissions:
            is_same_topic = (pending.owner, pending.topic) == (submission.owner, submission.topic)
            if is_same_topic and not (pending.is_command or submission.is_command):
                pending.is_superseded = True
        self._submissions.append(submission)
        self._queue.put(submission)
        self.busy_changed.emit(True)

    def _deliver_reply(self, submission: _Submission, reply: _Reply) -> None:
        self._submissions.remove(submission)
        try:
            if submission.is_superseded or not shiboken6.isValid(submission.owner):
                return
            if reply.error is None and submission.on_result:
                submission.on_result(reply.result)
            elif reply.error and submission.on_error:
                submission.on_error(reply.error.finding)
            if isinstance(reply.error, InternalError):
                self.request_failed.emit(reply.error)
        finally:
            if submission.is_write:
                self.write_finished.emit(reply.error is None)
            self.busy_changed.emit(self.is_busy)


@dataclass(frozen=True)
class _Reply:
    result: Any = None
    error: PermanenciaError | None = None


def _execute_submission(engine: EngineProcess, submission: _Submission) -> _Reply:
    if submission.is_superseded:
        return _Reply()
    responses = (
        engine.execute_request(request, lambda: submission.is_cancelled)
        for request in submission.requests
    )
    try:
        return _Reply(submission.combine(responses))
    except RequestCancelledError:
        return _Reply()
    except Exception as error:
        return _Reply(error=convert_exception(error))

"""Runs the engine in a child process, so that no file or model can stall or crash the window."""

import time
from collections.abc import Callable, Sequence
from pkgutil import resolve_name
from typing import cast

from engine.api.progress import RunProgress
from engine.api.requests.base import Request
from engine.api.requests.lifecycle import CloseStudy
from engine.api.requests.study_files import RestoreWorkspace
from engine.api.responses.study import WorkspaceSnapshot
from engine.core.child_process import ChildProcess, PipeConnection
from engine.core.errors import EngineCrashError, create_error
from engine.core.finding_codes import FindingCode
from engine.core.findings import Finding
from engine.core.messages import _

CANCEL_MESSAGE = "cancel"
# Resolved in the child alone, since the window must not import the services.
_SERVER_ENTRY_POINT = "engine.services.server:serve_requests"
_POLL_INTERVAL_SECONDS = 0.05
# A job stops by itself well within this. For any other request, the process is killed.
_CANCEL_TIMEOUT_SECONDS = 0.6


class RequestCancelledError(Exception):
    pass


class EngineProcess:
    """Use from one thread. A process that ends is replaced, and its workspaces are restored."""

    def __init__(
        self,
        on_progress: Callable[[RunProgress], None],
        on_files_changed: Callable[[Sequence[Finding]], None],
    ) -> None:
        self._on_progress = on_progress
        self._on_files_changed = on_files_changed
        self._child: ChildProcess | None = None
        self._snapshots: dict[str, WorkspaceSnapshot] = {}
        # The studies that have a snapshot, and no workspace in the present process.
        self._unrestored_study_ids: set[str] = set()

    def start(self) -> ChildProcess:
        if self._child is not None and not self._child.is_alive:
            self.stop()
        if self._child is None:
            self._child = ChildProcess(_run_server)
        return self._child

    def stop(self) -> None:
        if self._child is not None:
            self._child.kill()
            self._child = None
            self._unrestored_study_ids = set(self._snapshots)

    def execute_request[Response](
        self, request: Request[Response], is_cancelled: Callable[[], bool] = lambda: False
    ) -> Response:
        """Return the response, or raise PermanenciaError or RequestCancelledError.

        If the request's workspace cannot be restored, the request fails with that error. It
        never runs in an empty workspace, where a save would drop the runs.
        """
        if isinstance(request, CloseStudy):
            self._snapshots.pop(request.study_id, None)
            self._unrestored_study_ids.discard(request.study_id)
        try:
            pipe, study_id = self.start().pipe, request.get_study_id()
            if study_id is not None and study_id in self._unrestored_study_ids:
                command = RestoreWorkspace(self._snapshots[study_id])
                if findings := self._send_request(pipe, command, is_cancelled):
                    self._on_files_changed(findings)
                self._unrestored_study_ids.remove(study_id)
            return self._send_request(pipe, request, is_cancelled)
        except (EOFError, OSError) as error:
            self.stop()
            message = _(
                "The calculation stopped unexpectedly, most often for lack of memory. Your choices "
                "are kept. Close other programs and try again."
            )
            raise create_error(EngineCrashError, FindingCode.ENGINE_STOPPED, message) from error

    def _send_request[Response](
        self, pipe: PipeConnection, request: Request[Response], is_cancelled: Callable[[], bool]
    ) -> Response:
        pipe.send(request)
        deadline = None
        while True:
            if deadline is None and is_cancelled():
                pipe.send(CANCEL_MESSAGE)
                deadline = time.monotonic() + _CANCEL_TIMEOUT_SECONDS
            if deadline is not None and time.monotonic() > deadline:
                self.stop()
                raise RequestCancelledError
            if not pipe.poll(_POLL_INTERVAL_SECONDS):
                continue
            match message := pipe.recv():
                case Exception():
                    raise message
                case RunProgress():
                    self._on_progress(message)
                case WorkspaceSnapshot():
                    self._snapshots[message.study_id] = message
                case _:
                    return cast(Response, message)


def _run_server(pipe: PipeConnection) -> None:
    resolve_name(_SERVER_ENTRY_POINT)(pipe)

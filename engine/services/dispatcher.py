"""Routes each request to its handler, with the workspace of the study that it names."""

from collections.abc import Callable
from importlib import import_module
from typing import Any, cast

from engine.api.autosave_directory import get_autosave_directory
from engine.api.progress import RunProgress
from engine.api.requests.base import Request
from engine.api.requests.lifecycle import CloseStudy
from engine.api.responses.study import WorkspaceSnapshot
from engine.services.workspace import Workspace
from engine.storage.autosave import Autosave

type Handler[Response] = Callable[[Workspace, Any], Response]

_HANDLERS: dict[type[Request[Any]], Handler[Any]] = {}


def register_handler[Response](
    request_type: type[Request[Response]],
) -> Callable[[Handler[Response]], Handler[Response]]:
    """Return a decorator that makes a function the handler of `request_type`."""

    def add_handler(handler: Handler[Response]) -> Handler[Response]:
        _HANDLERS[request_type] = handler
        return handler

    return add_handler


def load_handler[Response](request_type: type[Request[Response]]) -> Handler[Response]:
    """Import the handler's module on first use, and with it the libraries that it needs."""
    import_module(request_type.__module__.replace("api.requests", "services.handlers"))
    return cast(Handler[Response], _HANDLERS[request_type])


class Dispatcher:
    """The engine's one entry point, for the window and the command line alike.

    `on_progress` may raise to cancel a job. `on_snapshot` receives what is needed to rebuild a
    workspace, whenever that changes.
    """

    def __init__(
        self,
        on_progress: Callable[[RunProgress], None] = lambda progress: None,
        *,
        on_snapshot: Callable[[WorkspaceSnapshot], None] | None = None,
        has_autosave: bool = False,
    ) -> None:
        self._on_progress = on_progress
        self._on_snapshot = on_snapshot
        self._has_autosave = has_autosave
        self._workspaces: dict[str, Workspace] = {}

    def dispatch_request[Response](self, request: Request[Response]) -> Response:
        handler = load_handler(type(request))
        if isinstance(request, CloseStudy):
            workspace = self.get_workspace(request.study_id)
            del self._workspaces[request.study_id]
        elif (study_id := request.get_study_id()) is None:
            workspace = Workspace("")
        else:
            workspace = self.get_workspace(study_id)
        response = handler(workspace, request)
        workspace.publish_file_digests()
        return response

    def get_workspace(self, study_id: str = "") -> Workspace:
        """Return the study's workspace, which is created on first use."""
        if study_id not in self._workspaces:
            autosave = Autosave(get_autosave_directory(study_id)) if self._has_autosave else None
            self._workspaces[study_id] = Workspace(
                study_id, self._on_progress, self._on_snapshot, autosave
            )
        return self._workspaces[study_id]

"""The main loop of the engine's process."""

from importlib import import_module

from engine.api.engine_process import CANCEL_MESSAGE, RequestCancelledError
from engine.api.progress import RunProgress
from engine.core.child_process import PipeConnection
from engine.core.errors import convert_exception
from engine.services.dispatcher import Dispatcher

# Imported one at a time while no request waits, so that none of them delays a request for long.
_PRELOADED_MODULES = (
    "engine.services.handlers.data",
    "scipy.stats",
    "sklearn.linear_model",
    "matplotlib.figure",
    "engine.services.handlers.runs",
    "engine.services.handlers.reports",
    "engine.services.handlers.study_files",
    "engine.services.handlers.exports",
)
_IDLE_SECONDS = 0.05


def serve_requests(pipe: PipeConnection) -> None:
    """Answer each request with any events, and then its response or its exception."""

    def send_progress(progress: RunProgress) -> None:
        # During a request, the client sends nothing but a cancellation.
        if pipe.poll():
            raise RequestCancelledError
        pipe.send(progress)

    dispatcher = Dispatcher(send_progress, on_snapshot=pipe.send, has_autosave=True)
    pending_modules = list(_PRELOADED_MODULES)
    while True:
        while pending_modules and not pipe.poll(_IDLE_SECONDS):
            import_module(pending_modules.pop(0))
        if (request := pipe.recv()) == CANCEL_MESSAGE:
            continue
        try:
            response = dispatcher.dispatch_request(request)
        except RequestCancelledError as error:
            response = error
        except Exception as error:
            response = convert_exception(error)
        pipe.send(response)

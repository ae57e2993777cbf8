"""Dispatches queries about a `StudyConfig` while it is being built from the flags."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Concatenate

from engine.api.requests.base import DocumentQuery
from engine.config.document import StudyDocument
from engine.config.study import StudyConfig

if TYPE_CHECKING:
    # The dispatcher imports NumPy, and `--help` imports this module.
    from engine.services.dispatcher import Dispatcher


def dispatch_query[**Parameters, Response](
    dispatcher: Dispatcher,
    config: StudyConfig,
    query_type: Callable[Concatenate[StudyDocument, Parameters], DocumentQuery[Response]],
    /,
    *args: Parameters.args,
    **kwargs: Parameters.kwargs,
) -> Response:
    """Return the response to `query_type(document, *args, **kwargs)` for a document of `config`."""
    return dispatcher.dispatch_request(query_type(StudyDocument(config=config), *args, **kwargs))

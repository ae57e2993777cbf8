"""Warning filters. A library's warning is of no use to an officer, and may quote student data."""

import logging
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager


def hide_library_warnings() -> None:
    """Keep warnings and log records off the terminal, unless `-W` or PYTHONWARNINGS is set."""
    if not sys.warnoptions:
        warnings.simplefilter("ignore")
        logging.disable()


@contextmanager
def ignore_data_warnings() -> Iterator[None]:
    """Ignore warnings caused by the data, such as non-convergence. Deprecations still apply."""
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        warnings.simplefilter("ignore", RuntimeWarning)
        yield

import os
import subprocess
import sys
import warnings

import pytest

from engine.core.warning_filters import ignore_data_warnings
from tests.files import ROOT

SCRIPT = """
import logging, warnings
from engine.core.warning_filters import hide_library_warnings
hide_library_warnings()
logging.getLogger("library").warning("a log record")
warnings.warn("a deprecation", FutureWarning)
"""


def run_script(environment):
    command = [sys.executable, "-c", SCRIPT]
    return subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)


def test_warnings_do_not_reach_the_terminal_of_a_user():
    result = run_script({k: v for k, v in os.environ.items() if k != "PYTHONWARNINGS"})
    assert (result.returncode, result.stderr) == (0, "")


def test_deprecation_fails_a_child_process_of_the_tests():
    assert "FutureWarning: a deprecation" in run_script(os.environ).stderr


def test_data_warnings_are_ignored_but_deprecations_raise():
    with ignore_data_warnings():
        warnings.warn("did not converge", UserWarning, stacklevel=1)
        with pytest.raises(FutureWarning):
            warnings.warn("will be removed", FutureWarning, stacklevel=1)

import inspect
import pkgutil
import subprocess
import sys
from importlib import import_module

from engine.api import requests
from engine.api.requests.base import Request
from engine.api.requests.lifecycle import CloseStudy
from engine.api.requests.study_files import OpenStudy, SaveStudy
from engine.services.dispatcher import Dispatcher, load_handler
from tests.files import EDGE_CASE_DIRECTORY, ROOT, copy_released_study
from tests.study_driver import read_study


def test_every_request_has_a_handler():
    names = [info.name for info in pkgutil.iter_modules(requests.__path__) if info.name != "base"]
    request_types = [
        member
        for module in (import_module(f"{requests.__name__}.{name}") for name in names)
        for _name, member in inspect.getmembers(module, inspect.isclass)
        if issubclass(member, Request) and member.__module__ == module.__name__
    ]
    assert SaveStudy in request_types
    assert len(set(map(load_handler, request_types))) == len(request_types)


def test_save_writes_study_identified_by_its_document(tmp_path):
    dispatcher, path = Dispatcher(), copy_released_study("xgboost", tmp_path)
    first_document = dispatcher.dispatch_request(OpenStudy(path, "first")).document
    dispatcher.dispatch_request(OpenStudy(copy_released_study("terms", tmp_path), "second"))
    dispatcher.dispatch_request(SaveStudy(first_document, path=path))
    (run,) = read_study(path).runs.values()
    assert run.analysis.plan.protocol.name == "recommended"
    dispatcher.dispatch_request(CloseStudy("first"))
    assert not dispatcher.get_workspace("first").run_store.runs
    assert dispatcher.get_workspace("second").run_store.runs


def test_inspecting_a_file_imports_no_fitting_or_drawing_library():
    script = (
        "import sys; from engine.cli.entry_point import run_command; run_command(sys.argv[1:]);"
        "sys.exit(str({'sklearn', 'xgboost', 'matplotlib', 'reportlab'} & set(sys.modules)))"
    )
    command = [sys.executable, "-c", script, "inspect", EDGE_CASE_DIRECTORY / "decimal-comma.csv"]
    assert subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stderr == "set()\n"


def test_argument_parser_imports_no_numerical_library():
    """The thread limits are set after parsing, and apply only to libraries loaded later."""
    script = "import sys, engine.cli.entry_point; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], cwd=ROOT).returncode == 0

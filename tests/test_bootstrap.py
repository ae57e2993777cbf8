"""The bootstrap, on temporary checkouts. Nothing is downloaded or installed on the system."""

import os
import shutil
import subprocess
import sys
import threading
import tomllib
import venv
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import requires
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from installer import bootstrap, contents, qt, system
from installer.environment import VirtualEnvironment
from installer.interpreter import find_freezing_python
from installer.system import SetupError, SystemDependency

ROOT = bootstrap.ROOT
PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="Linux only")


class OfflineEnvironment(VirtualEnvironment):
    """A real virtual environment that records pip commands instead of running them."""

    def __init__(self, root):
        super().__init__(root)
        self.installed_targets, self.on_install = [], lambda: None

    def _try_command(self, command):
        if "--editable" in command:
            self.installed_targets.append(command[-1])
            self.on_install()
        return True


@pytest.fixture
def environment(tmp_path, monkeypatch):
    monkeypatch.setattr("installer.environment.install_dependencies", lambda _dependencies: None)
    root = tmp_path / "año de prueba"
    shutil.copytree(ROOT / "installer", root / "installer")
    for name in ("pyproject.toml", "constraints.txt"):
        shutil.copy(ROOT / name, root)
    return OfflineEnvironment(root)


def replace_in_file(path, old, new):
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_text(text.replace(old, new), encoding="utf-8")


def run_bootstrap(environment, *arguments, cwd=None, **variables):
    display_variables = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    return subprocess.run(
        [sys.executable, environment.root / "installer" / "bootstrap.py", *arguments],
        cwd=cwd,
        env={name: value for name, value in os.environ.items() if name not in display_variables}
        | variables,
        capture_output=True,
        text=True,
    )


def test_prepare_installs_only_when_the_target_is_missing(environment):
    for include_dev_tools in (False, False, True, True, False):
        environment.prepare(include_dev_tools=include_dev_tools)
    replace_in_file(environment.root / "pyproject.toml", "line-length = 100", "line-length = 90")
    environment.prepare(include_dev_tools=True)
    assert environment.installed_targets == [".", ".[dev]"]


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [("constraints.txt", "numpy==", "numpy==1"), ("pyproject.toml", '"numpy>=', '"other>=')],
)
def test_changed_dependencies_recreate_the_environment(environment, name, old, new):
    environment.prepare(include_dev_tools=False)
    (environment.directory / "old").touch()
    replace_in_file(environment.root / name, old, new)
    environment.prepare(include_dev_tools=False)
    assert environment.installed_targets == [".", "."]
    assert not (environment.directory / "old").exists()


def test_interrupted_set_up_recreates_the_environment(environment):
    def interrupt_install():
        (environment.directory / "partial").touch()
        raise KeyboardInterrupt

    environment.prepare(include_dev_tools=False)
    environment.on_install = interrupt_install
    with pytest.raises(KeyboardInterrupt):
        environment.prepare(include_dev_tools=True)
    second_environment = OfflineEnvironment(environment.root)
    second_environment.prepare(include_dev_tools=False)
    assert second_environment.installed_targets == ["."]
    assert not (environment.directory / "partial").exists()


def test_moved_checkout_is_set_up_again(environment):
    environment.prepare(include_dev_tools=False)
    moved_environment = OfflineEnvironment(
        environment.root.rename(environment.root.with_name("moved"))
    )
    moved_environment.prepare(include_dev_tools=False)
    assert moved_environment.installed_targets == ["."]


def test_missing_interpreter_is_replaced(environment):
    environment.prepare(include_dev_tools=False)
    environment.python.unlink()
    environment.prepare(include_dev_tools=False)
    assert environment.python.exists()


def test_concurrent_set_ups_install_once(environment):
    barrier = threading.Barrier(2)

    def prepare_concurrently(_index):
        barrier.wait()
        environment.prepare(include_dev_tools=True)

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(prepare_concurrently, range(2)))
    assert environment.installed_targets == [".[dev]"]


@linux_only
def test_target_of_a_symlinked_environment_is_not_deleted(environment, tmp_path):
    venv.create(tmp_path / "external", symlinks=True)
    (tmp_path / "external" / "existing").touch()
    environment.directory.symlink_to(tmp_path / "external")
    environment.prepare(include_dev_tools=False)
    assert (tmp_path / "external" / "existing").exists()


def test_app_command_preserves_working_directory_arguments_and_exit_code(environment, tmp_path):
    (environment.root / "main.py").write_text(
        "import sys\nprint(open(sys.argv[2]).read(), sys.argv[3], sys.prefix[-5:])\nsys.exit(7)"
    )
    (tmp_path / "my file.csv").write_text("here")
    environment.prepare(include_dev_tools=False)
    result = run_bootstrap(environment, "app", "run", "my file.csv", "--help", cwd=tmp_path)
    assert (result.returncode, result.stdout, result.stderr) == (7, "here --help .venv\n", "")


@linux_only
@pytest.mark.parametrize("arguments", [[], [__file__]])
def test_missing_display_is_reported_before_installation(environment, arguments):
    result = run_bootstrap(environment, "app", *arguments)
    assert result.returncode == 1
    assert result.stderr.startswith("There is no display")
    assert not environment.directory.exists()


@linux_only
def test_lint_runs_every_tool_and_fails_if_one_does(environment):
    environment.prepare(include_dev_tools=True)
    for name, exit_code in [("ruff", 0), ("mypy", 1), ("lint-imports", 0)]:
        environment.get_program_path(name).write_text(
            f'#!/bin/sh\necho {name} "$@"\nexit {exit_code}\n'
        )
        environment.get_program_path(name).chmod(0o755)
    result = run_bootstrap(environment, "lint")
    assert result.stdout == "ruff check .\nruff format --check .\nmypy\nlint-imports\n"
    assert result.returncode == 1
    assert result.stderr.endswith("Failed: mypy\n")


@pytest.fixture
def mock_system(monkeypatch):
    """Return a function that mocks a user and PATH, and returns the list of commands run."""

    def configure_system(user_id, *programs):
        commands = []
        monkeypatch.setattr(os, "geteuid", lambda: user_id)
        monkeypatch.setattr(os, "isatty", lambda _descriptor: False)
        monkeypatch.setattr(shutil, "which", lambda name: name in programs)
        monkeypatch.setattr(subprocess, "call", lambda command, **_: commands.append(command))
        return commands

    return configure_system


@linux_only
@pytest.mark.parametrize(
    ("user_id", "expected_prefix"), [(0, ["env"]), (1000, ["sudo", "-n", "env"])]
)
def test_only_missing_system_packages_are_installed(mock_system, user_id, expected_prefix):
    commands = mock_system(user_id, "apt-get", "sudo")
    system.install_dependencies(
        [
            SystemDependency("a", "a1", "", lambda: True),
            SystemDependency("b", "b1", "", lambda: bool(commands)),
        ]
    )
    assert commands[-1][: len(expected_prefix)] == expected_prefix
    assert commands[-1][-2:] == ["--no-install-recommends", "b1"]


@linux_only
@pytest.mark.parametrize(
    ("user_id", "programs", "expected_advice"),
    [
        (1000, ["apt-get"], "apt-get install .* absent1$"),
        (1000, ["apt-get", "sudo"], "apt-get install .* absent1$"),
        (1000, ["dnf"], r"dnf install -y 'libabsent.so.1\(\)\(64bit\)'"),
        (0, [], "lacks libabsent.so.1"),
    ],
)
def test_error_names_a_library_that_cannot_be_installed(
    mock_system, monkeypatch, user_id, programs, expected_advice
):
    mock_system(user_id, *programs)
    monkeypatch.setattr(qt, "LIBRARIES", {"libc.so.6": "libc6", "libabsent.so.1": "absent1"})
    monkeypatch.setattr(qt, "_has_font", lambda: True)
    with pytest.raises(SetupError, match=expected_advice):
        system.install_dependencies(qt.list_dependencies("offscreen"))


def test_every_dependency_is_pinned_within_its_bounds():
    lines = (ROOT / "constraints.txt").read_text().splitlines()
    pairs = (line.split("==") for line in lines if not line.startswith("#"))
    pins = {canonicalize_name(name): version for name, version in pairs}
    metadata = PYPROJECT["project"]
    pending_requirements, visited_names = (
        [*metadata["dependencies"], *metadata["optional-dependencies"]["dev"]],
        set(),
    )
    while pending_requirements:
        requirement = Requirement(pending_requirements.pop())
        if requirement.marker and not requirement.marker.evaluate({"extra": ""}):
            continue
        name = canonicalize_name(requirement.name)
        assert pins[name] in requirement.specifier, name
        if name not in visited_names:
            visited_names.add(name)
            pending_requirements += requires(name) or []


def test_every_resource_is_packaged():
    directory = ROOT / "resources"
    expected_paths = {
        path
        for path in directory.rglob("*")
        if path.is_file() and path.suffix not in (".py", ".pyc")
    }
    assert Path(directory, "samples", "survey.json") in expected_paths
    assert expected_paths == set(contents.list_resources())


@linux_only
def test_build_prefers_the_newest_python_that_has_a_shared_library(tmp_path, monkeypatch):
    def add_python(path, exit_code):
        path.parent.mkdir(exist_ok=True)
        path.write_text(f"#!/bin/sh\nexit {exit_code}\n")
        path.chmod(0o755)
        return str(path)

    monkeypatch.setenv("PATH", f"{tmp_path / 'first'}:{tmp_path / 'second'}")
    add_python(tmp_path / "first" / "python3.15", 1)
    assert find_freezing_python() is None
    older_python = add_python(tmp_path / "first" / "python3.14", 0)
    assert find_freezing_python() == older_python
    newer_python = add_python(tmp_path / "second" / "python3.15", 0)
    assert find_freezing_python() == newer_python

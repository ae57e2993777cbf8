"""Collection of the licences of the frozen program's components. A missing one fails the build."""

import platform
import re
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from importlib.metadata import Distribution, distributions
from pathlib import Path

from installer.contents import INTERPRETER_LIBRARIES, ROOT
from installer.system import SetupError

VENDORED_LICENCE_DIRECTORY = ROOT / "resources" / "licences"
# Wheels without a licence text, and the directory in resources/licences that has it.
_VENDORED_DIRECTORY_BY_PACKAGE = {
    "pyside6_essentials": "Qt",
    "shiboken6": "Qt",
    "xgboost": "XGBoost",
    "xgboost_cpu": "XGBoost",
}
_LICENCE_NAME_PATTERN = re.compile(r"(.*[-_])?(LICEN[CS]E|COPYING|NOTICE)", re.IGNORECASE)
_SYSTEM_LIBRARY_PATTERN = re.compile(r"(/usr)?/lib\w*/([\w-]+/)?lib(?!python)[^/]+\.so[.\d]*")


@dataclass(frozen=True)
class Component:
    """A third-party part of the frozen program, and the location of its licence."""

    name: str
    version: str
    directory_name: str
    # The source of each licence file, by its path relative to `directory_name`.
    licence_paths: Mapping[str, Path]


def write_licences(sources: Collection[Path], output_directory: Path) -> None:
    """Write the licences of the components that own `sources`, and an index, components.txt.

    `sources` are the files that were frozen. Raise `SetupError` if a component has no licence text.
    """
    components = [
        _get_python_component(),
        *_find_packages(sources),
        *_find_system_libraries(sources),
    ]
    components += _find_interpreter_libraries(sources)
    lines = ["Permanencia includes these. The last column names the folder with each licence.", ""]
    for component in sorted(components, key=lambda component: component.name.lower()):
        directory = output_directory / component.directory_name
        vendored_directory = VENDORED_LICENCE_DIRECTORY / component.directory_name
        if vendored_directory.is_dir():
            shutil.copytree(vendored_directory, directory, dirs_exist_ok=True)
        for relative_path, source in component.licence_paths.items():
            (directory / relative_path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, directory / relative_path)
        if not directory.exists():
            raise SetupError(
                f"{component.name} brings no licence text. Add it to {VENDORED_LICENCE_DIRECTORY}."
            )
        lines.append(f"{component.name:<28} {component.version:<24} {component.directory_name}")
    (output_directory / "components.txt").write_text("\n".join(lines) + "\n", encoding="utf-8")


def _get_python_component() -> Component:
    directories = (Path(sysconfig.get_path("stdlib")), Path(sys.base_prefix))
    licence_paths = {
        path.name: path for directory in directories for path in directory.glob("LICENSE*")
    }
    return Component("Python", platform.python_version(), "Python", licence_paths)


def _find_packages(sources: Collection[Path]) -> Iterator[Component]:
    bundled_paths = set(sources)
    for package in distributions():
        package_paths = {Path(str(file.locate())) for file in package.files or ()}
        name = re.sub(r"[-.]", "_", package.name.lower())
        if name != "permanencia" and package_paths & bundled_paths:
            directory_name = _VENDORED_DIRECTORY_BY_PACKAGE.get(name, package.name)
            yield Component(
                package.name,
                package.version,
                directory_name,
                _find_licence_paths(package, bundled_paths),
            )


def _find_licence_paths(package: Distribution, bundled_paths: Collection[Path]) -> dict[str, Path]:
    """Return the licence files in the package's metadata and among its bundled data (fonts)."""
    licence_paths = {}
    for file in package.files or ():
        source = Path(str(file.locate()))
        has_licence_name = _LICENCE_NAME_PATTERN.match(file.name)
        if file.parts[0].endswith(".dist-info"):
            if has_licence_name or file.parts[1] == "licenses":
                relative_path = "/".join(part for part in file.parts[1:] if part != "licenses")
                licence_paths[relative_path] = source
        elif has_licence_name and source in bundled_paths and source.suffix != ".py":
            licence_paths[file.name] = source
    return licence_paths


def _find_interpreter_libraries(sources: Collection[Path]) -> Iterator[Component]:
    """Yield the shared libraries that came with Python, and so belong to no wheel or package."""
    directory = Path(sys.base_prefix, "lib").resolve()
    for source in sources:
        name = source.name.partition(".")[0]
        if source.resolve().parent == directory and not name.startswith("libpython"):
            yield Component(name, source.resolve().name, INTERPRETER_LIBRARIES.get(name, name), {})


def _find_system_libraries(sources: Collection[Path]) -> Iterator[Component]:
    names = {path.name for path in sources if _SYSTEM_LIBRARY_PATTERN.fullmatch(str(path))}
    if sys.platform != "linux" or not names:
        return
    # Search by name, since dpkg records a file under only one of /lib and /usr/lib.
    search_output = _query_dpkg("--search", *(f"*-linux-gnu/{name}" for name in names))
    for package in {line.partition(": ")[0] for line in search_output.splitlines()}:
        name, version = _query_dpkg("--show", "--showformat=${Package} ${Version}", package).split()
        licence_paths = {"copyright.txt": Path("/usr/share/doc", name, "copyright")}
        yield Component(name, version, name, licence_paths)


def _query_dpkg(*arguments: str) -> str:
    return subprocess.check_output(["dpkg-query", *arguments], text=True)

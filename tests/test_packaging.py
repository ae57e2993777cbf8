"""The parts of a build that need no freezing. `.ci/run` tests the frozen program itself."""

import os
import shutil
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import numpy as np
import PySide6
import pytest
import xgboost
from PIL import Image
from PySide6.QtCore import QSize
from PySide6.QtGui import QImageReader

from installer import contents, licences, windows
from installer.build import write_checksums
from installer.system import SetupError
from tests.files import ROOT


@pytest.mark.parametrize(
    ("included_path", "excluded_path"),
    [
        ("babel/locale-data/en_001.dat", "babel/locale-data/fr.dat"),
        ("PySide6/Qt/translations/qtbase_pt_BR.qm", "PySide6/Qt/translations/qtbase_de.qm"),
        ("PySide6/translations/qtbase_es.qm", "PySide6/translations/qt_help_es.qm"),
        ("PySide6/Qt/plugins/platforms/libqwayland.so", "PySide6/Qt/plugins/platforms/libqvnc.so"),
        ("PySide6/plugins/platforms/qwindows.dll", "PySide6/plugins/tls/qschannelbackend.dll"),
        ("PySide6/Qt/plugins/platforms/libqcocoa.dylib", "PySide6/Qt/lib/QtQml.framework/QtQml"),
        ("PySide6/Qt6Svg.dll", "PySide6/Qt6VirtualKeyboard.dll"),
        (
            # Without it, accents cannot be typed.
            "PySide6/Qt/plugins/platforminputcontexts/libcomposeplatforminputcontextplugin.so",
            "PySide6/Qt/plugins/platforminputcontexts/libqtvirtualkeyboardplugin.so",
        ),
        ("matplotlib/mpl-data/fonts/ttf/DejaVuSans.ttf", "reportlab/fonts/DarkGardenMK.pfb"),
    ],
)
def test_is_bundled_keeps_needed_files_and_excludes_others(included_path, excluded_path):
    assert contents.is_bundled(included_path)
    assert not contents.is_bundled(excluded_path)


def test_licences_cover_exactly_the_bundled_packages(tmp_path):
    output_directory = tmp_path / "licences"
    licences.write_licences(
        [Path(module.__file__) for module in (np, PySide6, xgboost)], output_directory
    )
    components = [
        line.split() for line in (output_directory / "components.txt").read_text().splitlines()[2:]
    ]
    assert [directory for _name, _version, directory in components] == [
        "numpy",
        "Qt",
        "Python",
        "XGBoost",
    ]
    assert components[0][1] == version("numpy")
    assert "NumPy Developers" in (output_directory / "numpy" / "LICENSE.txt").read_text(
        encoding="utf-8"
    )
    assert "LESSER GENERAL PUBLIC" in (output_directory / "Qt" / "LGPL-3.0.txt").read_text()


def test_package_without_licence_text_fails_the_build(tmp_path, monkeypatch):
    monkeypatch.setattr(licences, "_VENDORED_DIRECTORY_BY_PACKAGE", {})
    with pytest.raises(SetupError, match="PySide6_Essentials brings no licence"):
        licences.write_licences([Path(PySide6.__file__)], tmp_path / "licences")


def test_checksums_are_written_in_sha256sum_format(tmp_path):
    (tmp_path / "a.zip").write_bytes(b"abc")
    write_checksums([tmp_path / "a.zip"], tmp_path / "sums")
    # The example in FIPS 180-2.
    digest = b"ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"
    assert (tmp_path / "sums").read_bytes() == digest + b"  a.zip\n"


def test_windows_icon_matches_the_svg_icon(qapp, tmp_path):
    reader = QImageReader(str(ROOT / "resources" / "icons" / "permanencia.svg"))
    reader.setScaledSize(QSize(256, 256))
    assert reader.read().save(str(tmp_path / "drawn.png"))
    with (
        Image.open(tmp_path / "drawn.png") as rendered_image,
        Image.open(windows.ICON_PATH) as icon,
    ):
        assert np.abs(np.asarray(rendered_image, float) - np.asarray(icon, float)).mean() < 1


class MockDesktop:
    """A home directory, and an extracted archive whose executables are copies of `cat`."""

    def __init__(self, directory):
        self.home_directory = directory / "João & $Ana"
        self.archive_directory = directory / "usb stick"
        self.data_directory = self.home_directory / ".local" / "share"
        self.install_directory = self.data_directory / "permanencia"
        self.command_link = self.home_directory / ".local" / "bin" / "permanencia"
        self.variables = {
            "HOME": str(self.home_directory),
            "PATH": os.environ["PATH"],
            "LANG": "C.UTF-8",
        }
        icon_directory = Path("resources", "icons")
        shutil.copytree(
            ROOT / icon_directory, self.archive_directory / "_internal" / icon_directory
        )
        (self.archive_directory / "licences").mkdir()
        shutil.copy(ROOT / "installer" / "linux" / "install.sh", self.archive_directory)
        for name in ("permanencia", "permanencia-window"):
            shutil.copy(shutil.which("cat"), self.archive_directory / name)

    def run_command(self, *command):
        return subprocess.run(command, env=self.variables, capture_output=True, text=True)

    def install(self):
        return self.run_command("sh", self.archive_directory / "install.sh")

    def uninstall(self):
        return self.run_command("sh", self.install_directory / "install.sh", "--uninstall")


@pytest.fixture
def desktop(tmp_path):
    if sys.platform != "linux":
        pytest.skip("Linux only")
    desktop = MockDesktop(tmp_path)
    assert desktop.install().returncode == 0
    return desktop


def test_upgrading_and_uninstalling_keep_studies(desktop):
    study_path = desktop.install_directory / "my.permanencia"
    outdated_path = desktop.install_directory / "_internal" / "old"
    study_path.write_text("kept")
    outdated_path.touch()
    assert desktop.install().returncode == 0
    assert not outdated_path.exists()
    assert desktop.run_command(desktop.command_link, study_path).stdout == "kept"
    assert desktop.uninstall().returncode == 0
    assert list(desktop.install_directory.iterdir()) == [study_path]
    assert list(desktop.home_directory.rglob("permanencia*")) == [desktop.install_directory]


def test_desktop_entry_passes_the_study_path_to_the_window(desktop):
    if not shutil.which("gio"):
        pytest.skip("gio is not installed")
    study_path = desktop.home_directory / "año 1.permanencia"
    study_path.write_text("opened")
    desktop_entry = desktop.data_directory / "applications" / "permanencia.desktop"
    assert desktop.run_command("gio", "launch", desktop_entry, study_path).stdout == "opened"


def test_failed_upgrade_keeps_the_old_version(desktop):
    expected_paths = sorted(desktop.install_directory.rglob("*"))
    (desktop.archive_directory / "licences").rmdir()
    assert desktop.install().returncode != 0
    assert sorted(desktop.install_directory.rglob("*")) == expected_paths


def test_installing_from_the_install_directory_keeps_all_files(desktop):
    expected_paths = sorted(desktop.install_directory.rglob("*"))
    assert desktop.run_command("sh", desktop.install_directory / "install.sh").returncode == 0
    assert sorted(desktop.install_directory.rglob("*")) == expected_paths


def test_running_program_is_neither_replaced_nor_removed(desktop):
    with subprocess.Popen(
        [desktop.install_directory / "permanencia-window"], stdin=subprocess.PIPE
    ):
        for result in (desktop.install(), desktop.uninstall()):
            assert (result.returncode, result.stderr[:19]) == (1, "Permanencia is open")


def test_unrelated_command_with_the_same_name_is_preserved(desktop):
    desktop.command_link.unlink()
    desktop.command_link.write_text("mine")
    assert "left as it is" in desktop.install().stderr
    assert desktop.uninstall().returncode == 0
    assert desktop.command_link.read_text() == "mine"


def test_interpreter_libraries_need_a_licence_text(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "base_prefix", str(tmp_path))
    licences.write_licences([tmp_path / "lib" / "libcrypto.so.3"], tmp_path / "known")
    assert "Apache License" in (tmp_path / "known" / "OpenSSL" / "LICENSE.txt").read_text()
    with pytest.raises(SetupError, match="libother brings no licence"):
        licences.write_licences([tmp_path / "lib" / "libother.so.1"], tmp_path / "unknown")

"""Measurement of the wall time and memory of a process and its descendants."""

import argparse
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

PROJECT_ROOT = Path(__file__).parent.parent
PERMANENCIA_COMMAND = (sys.executable, PROJECT_ROOT / "main.py")


@dataclass(frozen=True)
class ResourceUsage:
    """The wall time and peak memory of a command."""

    seconds: float
    peak_megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:7.1f} s {self.peak_megabytes:6.0f} MB"


def create_argument_parser(description: str | None) -> argparse.ArgumentParser:
    """Create a parser with the `--inputs` option that the timing benchmarks share."""
    parser = argparse.ArgumentParser(description=description)
    input_directory = Path(tempfile.gettempdir()) / "permanencia-benchmarks"
    parser.add_argument(
        "--inputs", type=Path, default=input_directory, help="cache of generated inputs"
    )
    return parser


def measure_memory_megabytes(process: psutil.Process) -> float:
    """Return the resident memory of `process` and its descendants.

    Shared libraries are counted once for each process, so this is an overestimate.
    """
    total_bytes = 0
    with suppress(psutil.Error):
        for member in (process, *process.children(recursive=True)):
            total_bytes += member.memory_info().rss
    return total_bytes / 1e6


def measure_command(*command: object) -> ResourceUsage:
    """Run `command`, sampling its memory twice a second. If it fails, exit with its output."""
    start_time, peak_megabytes = time.perf_counter(), 0.0
    with tempfile.TemporaryFile("w+") as output_file:
        process = subprocess.Popen(list(map(str, command)), stdout=output_file, stderr=output_file)
        monitored_process = psutil.Process(process.pid)
        while process.poll() is None:
            peak_megabytes = max(peak_megabytes, measure_memory_megabytes(monitored_process))
            with suppress(subprocess.TimeoutExpired):
                process.wait(0.5)
        if process.returncode:
            output_file.seek(0)
            sys.exit(output_file.read())
    return ResourceUsage(time.perf_counter() - start_time, peak_megabytes)

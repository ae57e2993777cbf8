"""Capture the manual's screenshots of the synthetic register. Needs a display, or `xvfb-run`."""

import os
import sys
import tempfile
from pathlib import Path

from PySide6.QtWidgets import QApplication

from benchmarks.window import WindowDriver
from engine.config.recipe_file import SAMPLES
from gui.pages.cohort.page import CohortPage
from gui.preferences import set_preference
from gui.theme import apply_theme

_IMAGE_DIRECTORY = Path(__file__).parent.parent / "docs" / "images"


def capture_screenshots() -> None:
    """Run the sample study, and save its Outcome, Results and New cohort pages as PNG files."""
    driver = WindowDriver()
    window = driver.window
    window.resize(1280, 720)

    def advance_steps(*step_titles: str) -> None:
        for step_title in step_titles:
            driver.time_action(step_title, window.wizard.next_button.click)

    def save_screenshot(name: str) -> None:
        driver.simulate_reading(1)
        if not window.grab().save(str(_IMAGE_DIRECTORY / f"{name}.png")):
            sys.exit(f"{name}.png could not be saved.")

    register_config = next(sample for sample in SAMPLES if sample.name == "register").load_config()
    driver.time_action(
        "Import",
        lambda: window.document_controller.create_study(
            register_config.apply_patch({"timing_confirmed": True})
        ),
    )
    advance_steps("Outcome")
    save_screenshot("outcome")
    advance_steps("Label audit", "Columns", "Protocol", "Run", "Results")
    save_screenshot("results")
    advance_steps("Export", "New cohort")
    driver.time_action("Score", driver.get_page(CohortPage).score_current_button.click)
    save_screenshot("cohort")
    window.document_model.has_unsaved_changes = False
    window.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as state_directory:
        os.environ["PERMANENCIA_STATE"] = state_directory
        set_preference("language", "en")
        set_preference("theme", "light")
        apply_theme(QApplication([]))
        capture_screenshots()

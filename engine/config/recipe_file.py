"""Reading and encoding of recipes (a `StudyConfig` as JSON), and the bundled samples."""

import json
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

from pydantic import ValidationError

from engine.config.study import StudyConfig
from engine.core.errors import create_input_error
from engine.core.finding_codes import FindingCode
from engine.core.messages import Message, _

STUDY_FILE_SUFFIX = ".permanencia"
STUDENT_DATA_WARNING = _(
    "A study holds student data: keep it with student records, and never send it to a committee."
)


@dataclass(frozen=True)
class BundledSample:
    """A synthetic workbook and its recipe, both named `name`, in `resources/samples`."""

    name: str
    title: Message
    description: Message

    def load_config(self) -> StudyConfig:
        samples_directory = files("resources") / "samples"
        config_fields = json.loads((samples_directory / f"{self.name}.json").read_bytes())
        config = StudyConfig.model_validate({**config_fields, "source": {"path": ""}})
        return config.replace_source_path(str(samples_directory / f"{self.name}.xlsx"))


SAMPLES = (
    BundledSample(
        "survey",
        _("Intention survey (synthetic)"),
        _("Answers in Spanish that share weight among reasons to leave, spelt in many ways."),
    ),
    BundledSample(
        "first_year",
        _("First-year students (synthetic)"),
        _("Five terms of entrants, with entry tests and whether each one left."),
    ),
    BundledSample(
        "school",
        _("School records (synthetic)"),
        _("Grades, attendance and background in Portuguese, with few dropouts."),
    ),
    BundledSample(
        "register",
        _("Student register (synthetic)"),
        _("Entries, exits, grades and degrees over twelve terms, predicted in every term."),
    ),
)


def encode_recipe(config: StudyConfig) -> bytes:
    return json.dumps(config.model_dump(mode="json"), indent=2).encode() + b"\n"


def read_recipe(path: Path) -> StudyConfig:
    """Return the configuration in the file `path`. Raise `InputError` if unreadable or invalid."""
    try:
        return StudyConfig.model_validate(json.loads(path.read_bytes()))
    except ValidationError as error:
        cause = format_validation_error(error)
    except OSError as error:
        cause = error.strerror or ""
    except ValueError as error:
        cause = str(error)
    message = _("“{name}” cannot be read as a recipe ({cause}).", name=path.name, cause=cause)
    raise create_input_error(FindingCode.BAD_RECIPE, message)


def format_validation_error(error: ValidationError) -> str:
    """Return the first error's message, prefixed with the name of its innermost field."""
    first_error = error.errors()[0]
    field_names = [part for part in first_error["loc"] if isinstance(part, str)]
    return ": ".join([*field_names[-1:], first_error["msg"]])

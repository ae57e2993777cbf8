"""Write every sample to resources/samples."""

from pathlib import Path

from tools.samples.first_year import generate_first_year_sample
from tools.samples.register import generate_register_sample
from tools.samples.sample import write_sample
from tools.samples.school import generate_school_sample
from tools.samples.survey import generate_survey_sample


def write_samples(output_directory: Path) -> None:
    for generate_sample in (
        generate_survey_sample,
        generate_first_year_sample,
        generate_school_sample,
        generate_register_sample,
    ):
        write_sample(generate_sample(), output_directory)


if __name__ == "__main__":
    write_samples(Path(__file__).parents[2] / "resources" / "samples")

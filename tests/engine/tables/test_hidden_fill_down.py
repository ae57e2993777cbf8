"""Copying group names down, in a sheet whose hidden rows are excluded."""

import openpyxl
import pytest

from engine.config.study import StudyConfig
from engine.core.errors import InputError
from engine.tables.loader import TableLoader


def test_fill_down_never_gives_students_the_name_of_the_previous_visible_group(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Programme", "Student ID"])
    for index, programme in enumerate(["Art", None, None, "Law", None, None]):
        workbook.active.append([programme, f"S{index}"])
    workbook.active.row_dimensions[5].hidden = True
    workbook.save(path := tmp_path / "groups.xlsx")
    config = StudyConfig.model_validate(
        {
            "source": {"path": str(path), "hidden_rows": "exclude"},
            "columns": {"Programme": {"fill_down": True}},
        }
    )
    with pytest.raises(InputError) as error_info:
        TableLoader().load_table(config)
    table = TableLoader().load_table(config.apply_patch(error_info.value.finding.fixes[0].patch))
    assert table.get_column("Programme").values.get_text(5) == "Law"

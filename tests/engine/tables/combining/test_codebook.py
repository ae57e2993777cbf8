"""Tests of labelling coded values with a codebook."""

from tests.engine.tables.table_helpers import (
    capture_load_error,
    get_finding,
    get_numbers,
    get_texts,
    load_table,
)

SOURCE_TEXT = "id,shift,age\nA1,1,18\nA2,0,99\nA3,2,20\n"


def test_codebook_labels_codes_and_reports_unlabelled_and_unused_ones(file_factory):
    codebook_text = "Variable;Etiqueta;Código\nSHIFT;Day;01\n;Night;0\nage;No data;99\nsex;Male;1\n"
    codebook_path = file_factory.write_file(codebook_text)
    table = load_table(file_factory.write_file(SOURCE_TEXT), codebook=str(codebook_path))
    assert get_texts(table.get_column("shift")) == ["Day", "Night", "2"]
    assert get_finding(table, "unlabelled_codes").cells == ("B4",)
    assert get_numbers(table.get_column("age")) == [18, None, 20]
    assert get_finding(table, "unused_labels")


def test_invalid_codebook_raises_input_error(file_factory):
    for codebook_text in (
        "code,label\n1,Day\n0,Night\n",
        "column,code,label\nshift,1,Day\nshift,1,Night\n",
    ):
        path = file_factory.write_file(SOURCE_TEXT)
        codebook_path = file_factory.write_file(codebook_text)
        assert capture_load_error(path, codebook=str(codebook_path)).code == "bad_codebook"

"""The synthetic table that each workbook here holds. `tools.selftest_workbooks` writes them."""

HEADINGS = ("Name", "Programme", "Mark")
ROWS = (
    ("Synthetic A", "Educación", 3.5),
    ("Synthetic B", "Gestão", 4.25),
    ("Synthetic C", "Educación", 2.75),
)
WORKBOOK_SUFFIXES = ("xlsx", "xlsm", "xls", "xlsb", "ods")

"""Labels for coded categories, read from a table of column, code and label."""

import re

from engine.core.errors import create_input_error
from engine.core.finding_codes import FindingCode
from engine.core.messages import _
from engine.core.text_normalization import normalize_text
from engine.tables.layout.table_region import TableRegion
from engine.tables.parsing.keys import normalize_key

# Labels by `normalize_text(column_name)`, then by `normalize_key(code)`.
type Codebook = dict[str, dict[str, str]]

_HEADER_PATTERNS = (
    "column|columna|coluna|variable|variavel|field|campo",
    "code|codigo|value|valor",
    "label|etiqueta|rotulo|meaning|significado|description|descripcion|descricao|categor(y|ia)",
)


def read_codebook(region: TableRegion) -> Codebook:
    """Read the labels in `region`.

    The column, code and label fields are found by header, or by position if there are exactly three
    columns. Raise `InputError` if neither applies, or if a code has two different labels.
    """
    column_names = list(region.cells_by_name)
    matches_by_field = [
        [name for name in column_names if re.fullmatch(pattern, normalize_text(name))]
        for pattern in _HEADER_PATTERNS
    ]
    if not all(matches_by_field) and len(column_names) != 3:
        message = _(
            "The codebook “{source}” needs three columns, headed column, code and label.",
            source=region.source_label,
        )
        raise create_input_error(FindingCode.BAD_CODEBOOK, message)
    headers = (
        [matches[0] for matches in matches_by_field] if all(matches_by_field) else column_names
    )
    codebook: Codebook = {}
    current_column = ""
    for row_index, row_number in enumerate(region.row_numbers.tolist()):
        name, code, label = (
            region.cells_by_name[header].get_text(row_index).strip() for header in headers
        )
        current_column = name or current_column  # often given only in the row of the first code
        if not (code and label):
            continue
        first_label = codebook.setdefault(normalize_text(current_column), {}).setdefault(
            normalize_key(code), label
        )
        if normalize_text(first_label) != normalize_text(label):
            message = _(
                "Row {row} of the codebook “{source}” gives a second label to the code “{code}” of "
                "“{column}”. Keep only one of them.",
                row=str(row_number),
                source=region.source_label,
                code=code,
                column=current_column,
            )
            raise create_input_error(FindingCode.BAD_CODEBOOK, message)
    return codebook

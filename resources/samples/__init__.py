"""Synthetic sample files. Each NAME.xlsx has its recipe, less the source, in NAME.json.

An empty path in a recipe stands for the sample's own workbook.
"""

# In a workbook's keywords, this makes every screen and report say that the data is synthetic.
SYNTHETIC_MARK = "permanencia-synthetic-sample"

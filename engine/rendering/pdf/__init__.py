"""The PDF document and its ReportLab components."""

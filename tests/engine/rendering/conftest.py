from tests.engine.reports.conftest import analysis, pdf_bytes, report, workbook_bytes

__all__ = ["analysis", "pdf_bytes", "report", "workbook_bytes"]

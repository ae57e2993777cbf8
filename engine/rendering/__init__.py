"""Renders reports as workbooks, PDFs and figures."""

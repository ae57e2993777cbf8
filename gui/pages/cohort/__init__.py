"""The New cohort page."""

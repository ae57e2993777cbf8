"""Application of a finished study to a new cohort."""

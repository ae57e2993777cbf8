"""Arrangement and wording of results as report sections and student lists."""

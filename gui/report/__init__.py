"""Widgets that display report sections and charts."""

"""Symbolic regression: equations as trees, the search for them, and their written form."""

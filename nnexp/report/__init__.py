"""Figures, the page and the terminal table."""

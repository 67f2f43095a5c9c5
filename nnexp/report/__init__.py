"""Figures, the page and the terminal table. Nothing else in nnexp imports matplotlib."""

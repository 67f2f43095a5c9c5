"""A trial, training and scoring many of them, and the sweep that results."""

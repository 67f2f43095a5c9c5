"""A trial, fitting and scoring many of them, and the frozen results."""

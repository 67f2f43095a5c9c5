"""A trial, running many of them, the verdict on each, and the choice of a winner."""

"""`nnexp.sweep` and `nnexp.load_sweep`: keywords in, a `SweepResult` out."""

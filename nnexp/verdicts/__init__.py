"""Whether each network underfits or overfits, what to try next, and which one wins."""

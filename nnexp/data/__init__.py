"""Toy sets and users' tables, split and prepared for training."""

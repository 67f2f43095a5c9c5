"""Scores in, verdicts out. Nothing here trains a model or words a sentence.

A merit is a score turned so that higher is better, with one value for each repeat.
"""

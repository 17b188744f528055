"""Rounds in which every participant trains on its own samples, and the changes are averaged."""

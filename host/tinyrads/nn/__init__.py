"""Layers, losses and optimizers in NumPy: the host trainer, and the reference for the C."""

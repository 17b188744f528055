"""The adversarial autoencoder with training-set refinement (arXiv 1901.06355)."""

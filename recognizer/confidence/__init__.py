"""Rejection and confidence: the evidence for a path, and the weights that turn it into probabilities."""

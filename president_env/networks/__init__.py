"""Featurizers, the forward pass and checkpoints, for agents, trainers and JAX alike."""

"""Trained policies, and the files that hold them. They play on numpy alone."""

"""Players that look ahead in sampled worlds."""

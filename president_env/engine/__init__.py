"""`Engine`, the readable `Game`, positions and sampled worlds. Input is checked here."""

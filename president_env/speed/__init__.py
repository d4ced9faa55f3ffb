"""`president bench`: our speed, and our peers', measured alike."""

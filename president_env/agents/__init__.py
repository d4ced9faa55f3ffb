"""Players. They see an observation and a mask, nothing else, and act on a batch."""

"""Opens the pickles of earlier releases."""

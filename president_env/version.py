__version__ = "0.1.0"

# Rises when observations, actions or rewards change. The old version then stays beside the new.
ENVIRONMENT_VERSION = 0

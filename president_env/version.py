"""The versions that stored data carries."""

from typing import Any

from president_env.errors import PresidentError, brief

__version__ = "0.1.0"
ENVIRONMENT_VERSIONS = (0, 1, 2)  # a change of observations, actions or rewards adds one


def check_versions(stored: dict[str, Any], format_version: int, whose: str = "its") -> None:
    """Refuse stored data whose format or environment is newer than this release reads."""
    readable = {"format": range(1, format_version + 1), "environment": ENVIRONMENT_VERSIONS}
    for kind, known in readable.items():
        if stored[f"{kind}_version"] not in known:
            raise PresidentError(
                f"{whose} {kind} version is {brief(stored[f'{kind}_version'])}, and this release "
                f"reads up to {max(known)}. Upgrade president-env."
            )

"""The versions that stored data carries."""

import functools
import hashlib
from pathlib import Path
from typing import Any

from president_env.errors import PresidentError, brief

__version__ = "0.6.1"  # each release has its own, and a section of the changelog
ENVIRONMENT_VERSIONS = (0, 1, 2)  # a change of observations, actions or rewards adds one


@functools.cache
def exact_version() -> str:
    """Return the version with a digest of the package's code, which tells apart any two commits."""
    digest = hashlib.sha256()
    for path in sorted(Path(__file__).parent.rglob("*.py")):
        digest.update(path.read_text("utf-8").encode())  # as text, so line endings do not count
    return f"{__version__}+{digest.hexdigest()[:8]}"


def check_versions(stored: dict[str, Any], format_version: int, whose: str = "its") -> None:
    """Refuse stored data whose format or environment is newer than this release reads."""
    readable = {"format": range(1, format_version + 1), "environment": ENVIRONMENT_VERSIONS}
    for kind, known in readable.items():
        if stored[f"{kind}_version"] not in known:
            raise PresidentError(
                f"{whose} {kind} version is {brief(stored[f'{kind}_version'])}, and this release "
                f"reads up to {max(known)}. Upgrade president-env."
            )

"""Text files with one segment on each line."""

import os
from pathlib import Path

from howsure.core.errors import InputError


def read_lines(path: str | os.PathLike[str]) -> list[str]:
    """Every line, blank ones included. As in sacreBLEU, only a line feed ends one."""
    try:
        with Path(path).expanduser().open(encoding="utf-8-sig", newline="\n") as file:
            lines = [line.rstrip() for line in file]
    except UnicodeDecodeError as error:
        raise InputError(f"{path} cannot be read. Save it as UTF-8. ({error})") from None
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        raise InputError(f"{str(path)!r:.200} cannot be read as a text file: {cause}.") from None
    if not lines:
        raise InputError(f"{path} is empty.")
    return lines

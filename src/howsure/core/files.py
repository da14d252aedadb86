"""Writing a file so that a failure leaves the old one whole."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from shutil import copymode
from tempfile import TemporaryDirectory

from howsure.core.errors import InputError

_NEVER_READ = (".html", ".md", ".nc", ".pdf", ".png", ".svg", ".tex")


def refuse_overwriting(output: str | os.PathLike[str], inputs: Iterable[object]) -> None:
    """Require an output that is none of the inputs, and no file that a folder of them holds."""
    target = Path(output).expanduser()
    if not target.exists():
        return
    for given in inputs:
        if isinstance(given, str | os.PathLike) and os.path.exists(os.path.expanduser(given)):  # noqa: PTH110, PTH111
            source = Path(given).expanduser()
            inside = (
                source.resolve() in target.resolve().parents and target.suffix not in _NEVER_READ
            )
            if inside or target.samefile(source):
                raise InputError(f"The output {output} is among the inputs. Choose another name.")


def write_text(path: str | os.PathLike[str], text: str) -> None:
    """Replace a file with UTF-8 text, all at once."""
    with replacing(path) as temporary:
        temporary.write_text(text, encoding="utf-8")


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Give a temporary path beside `path`, and move it into place if the block succeeds."""
    target = Path(path).expanduser().resolve()
    if target.exists() and not target.is_file():
        raise InputError(f"{path} is a folder or a device. Name a file.")
    try:
        with TemporaryDirectory(dir=target.parent, prefix=".howsure-") as folder:
            temporary = Path(folder, target.name)
            yield temporary
            if target.is_file():
                copymode(target, temporary)
            temporary.replace(target)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror or error}.") from None

"""Small Results of every kind, and the files that each version of the format made of them.

`python -m saved`, in tests, writes the files of the current version that are missing. No file is
ever rewritten.
"""

import pkgutil
from importlib import import_module
from pathlib import Path

from howsure.results.files.saving import FORMAT_VERSION


def folder(version=FORMAT_VERSION):
    return Path(__file__).with_name(f"version-{version}")


def examples():
    """The function that makes each Result, by its file's stem."""
    modules = (m.name for m in pkgutil.iter_modules(__path__) if not m.name.startswith("_"))
    return {
        f"{module}-{name}".replace(" ", "-").replace("_", "-"): make
        for module in modules
        for name, make in import_module(f"saved.{module}").RESULTS.items()
    }

"""Other packages, each in an environment of its own under .peers, for audits and benchmarks."""

import json
import os
import shutil
import subprocess
import sys
from functools import cache
from importlib import import_module
from pathlib import Path

TESTS = Path(__file__).parent
ROOT = TESTS.parent
PACKAGES = {
    "arena-rank": ["arena-rank==0.1.1"],
    "bambi": ["bambi==0.21.0", "nutpie==0.16.11", "pymc==6.5.1"],
    "calibration": ["relplot==1.0.3", "uncertainty-toolbox==0.1.1"],
    "errorbars": ["errorbars==0.2.4"],
    "evalica": ["evalica==0.4.2"],
    "evalstats": ["evalstats==0.3.3"],
    "optuna": ["optuna==5.1.0", "scikit-learn==1.10.0", "opda==0.8.0", "pandas==3.1.2"],
    "judges": ["ppi-python==0.2.3", "glide-py==0.11.0"],
    "classifiers": ["prob-conf-mat==0.4.0", "rocci==0.3.1", "pandas==3.1.2"],
    "pandas": ["pandas==3.1.2", "pyarrow==27.0.0"],
    "rliable": ["rliable==1.2.0", "arch<8", "pandas<3"],
    "scipy": ["scipy==1.18.1", "scikit-learn==1.10.0", "statsmodels==0.15.0", "sacrebleu==2.6.0"],
    "sklearn-tools": ["confidenceinterval==1.0.5", "mapie==1.6.0"],
    "stardist": ["stardist==0.9.2", "numba>=0.60"],
}


def python(name):
    """The Python of a peer's environment, which is made on first use."""
    from filelock import FileLock

    folder = ROOT / ".peers" / name
    interpreter, ready = folder / "bin" / "python", folder / "ready"
    with FileLock(folder.with_suffix(".lock")):
        if not ready.exists() or ready.read_text() != str(PACKAGES[name]):
            uv = shutil.which("uv") or ROOT / ".uv" / "bin" / "uv"
            make = [uv, "venv", "-q", "--clear", "--python", sys.executable, folder]
            install = [uv, "pip", "install", "-q", "--compile-bytecode", "--python", interpreter]
            subprocess.run(make, check=True)
            subprocess.run([*install, *PACKAGES[name]], check=True)
            ready.write_text(str(PACKAGES[name]))
    return interpreter


def ask(name, function, *arguments):
    """Call "module:function" of this folder in a peer's environment. Arrays travel as lists."""
    process = _server(name)
    print(json.dumps([function, arguments], default=_as_list), file=process.stdin, flush=True)
    if not (answer := process.stdout.readline()):
        _server.cache_clear()
        raise RuntimeError(f"{function} failed in the environment of {name}.")
    return json.loads(answer)


@cache
def _server(name):
    return subprocess.Popen(
        [python(name), __file__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        env=os.environ | {"PYTHONPATH": str(TESTS)},
    )


def _as_list(array):
    return array.tolist()


def _serve():
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # What a peer prints must not mix with the answers.
    for line in sys.stdin:
        function, arguments = json.loads(line)
        module, name = function.split(":")
        found = getattr(import_module(module), name)(*arguments)
        print(json.dumps(found, default=_as_list), file=answers, flush=True)


if __name__ == "__main__":
    _serve()

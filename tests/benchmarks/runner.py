"""Running each side of a job in a new process, and holding the answers to each other."""

import compileall
import io
import json
import os
import shlex
import signal
import subprocess
import sys
import tarfile
import tempfile
import time
from contextlib import chdir, suppress
from dataclasses import dataclass, replace
from glob import glob
from pathlib import Path

import numpy as np
import peers

from benchmarks import worker
from benchmarks.timings import Timing

SOURCE = peers.ROOT / "src"
# Peers keep their compile caches between runs.
PEER_CACHES = peers.ROOT / ".peers" / "caches"
# A peer is never stopped before it has taken this many times howsure's time.
LEAST_LEAD = 4


@dataclass(frozen=True)
class Runner:
    """Runs one job. `patience` is the seconds that a peer's call gets, past the smallest size."""

    area: str
    job: object
    patience: float
    cpu: bool

    def timings(self, sizes):
        """Every tool's timing at each size."""
        found = []
        for size in sizes:
            with tempfile.TemporaryDirectory() as folder, chdir(folder):
                self._process(self._worker(sys.executable, size=size), Path("maker-cache"), SOURCE)
                found += self._case(size, found)
        return found

    def _case(self, size, earlier):
        ours, answer = self._ours(size)
        if self.job.is_command and self.job.peers and not earlier:
            answer = self._command_answer(size)
        cap = max(self.patience, LEAST_LEAD * ours.first) if earlier else 0
        found = [ours]
        for peer in self.job.peers:
            before = [timing for timing in earlier if timing.tool == peer.name]
            if (
                before
                and before[-1].stopped == "first"
                and before[-1].first > LEAST_LEAD * ours.first
            ):
                # It needs at least as long for a larger input.
                found.append(replace(before[-1], size=ours.size))
                continue
            timing, theirs = self._theirs(peer, size, cap)
            if peer.once and not self.job.is_whole_process:
                imports = before[0].first - before[0].call if before else 0
                timing.later = timing.call or timing.first - imports
            if answer and theirs:
                timing.agrees = agree(answer, theirs, peer.tolerance)
                if not timing.agrees:
                    print(f"{self.job.name} {size}: {answer} but {peer.name} {theirs}"[:600])
            found.append(timing)
        return found

    def _ours(self, size, tool="howsure", source=SOURCE):
        """The cache starts empty. If nothing is written to it, one run serves for both states."""
        cache, empty = Path(f"{tool}-cache"), None
        command = self._worker(sys.executable, tool=tool)
        if self.job.is_command:
            command = self._howsure(size)
        found = self._process(command, cache, source)
        if _files(cache):
            empty, found = found["first"], self._process(command, cache, source)
        timing, answer = self._timing(tool, size, found)
        timing.empty, timing.input = empty, Path("0.input").stat().st_size / 2**20
        return timing, answer

    def _theirs(self, peer, size, cap):
        if peer.commit:
            return self._ours(size, peer.name, _source_at(peer.commit))
        python = peers.python(peer.environment) if peer.environment else Path(sys.executable)
        cache = PEER_CACHES / (peer.environment or "project")
        if isinstance(peer.run, str):
            program, *words = _words(peer.run, size)
            command = [python.with_name(program), *words]
        else:
            command = self._worker(python, tool=peer.name, cap=cap)
        before = _files(cache)
        found = self._process(command, cache, None, cap)
        if _files(cache) != before:
            # It compiled, and is timed with its cache filled.
            if found.get("stopped"):
                self._process(self._worker(python, tool=peer.name), cache, None)
            found = self._process(command, cache, None, cap)
        if peer.parse and not found.get("stopped"):
            found["answer"] = peer.parse(Path("output").read_text("utf-8"))
        return self._timing(peer.name, size, found)

    def _command_answer(self, size):
        self._process([*self._howsure(size), "--json"], Path("howsure-cache"), SOURCE)
        rows = json.loads(Path("output").read_text())
        return worker.answer_of(rows, self.job.pick) if self.job.pick else rows[0]

    def _timing(self, tool, size, found):
        answer = found.pop("answer", None) or {}
        checks = {name: answer[name] for name in ("ess", "divergences") if name in answer}
        return Timing(
            self.job.name, " × ".join(f"{n:,}" for n in size), tool, **found, **checks
        ), answer

    def _howsure(self, size):
        return [sys.executable, "-m", "howsure", *_words(self.job.ours, size)]

    def _worker(self, python, **settings):
        settings |= {"area": self.area, "name": self.job.name, "cpu": self.cpu}
        return [python, "-m", "benchmarks.worker", json.dumps(settings)]

    def _process(self, command, cache, source, cap=0):
        """What the worker found, or the whole process's figures."""
        worker.FINDINGS.unlink(missing_ok=True)
        paths = filter(None, [peers.TESTS, source])
        environment = os.environ | {
            "PYTHONPATH": os.pathsep.join(map(str, paths)),
            "MPLBACKEND": "agg",
            "NUMBA_CACHE_DIR": str(cache.absolute() / "numba"),
            "PYTENSOR_FLAGS": f"base_compiledir={cache.absolute() / 'pytensor'}",
        }
        start = time.perf_counter()
        with Path("output").open("w") as output, Path("errors").open("w") as errors:
            process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=errors,
                env=environment,
                process_group=0,
                preexec_fn=lambda: worker.limit(cap * self.job.is_whole_process, self.cpu),
            )
        try:
            _, status, usage = os.wait4(process.pid, 0)
            seconds = usage.ru_utime + usage.ru_stime if self.cpu else time.perf_counter() - start
        finally:
            # A stopped peer can leave its own workers behind.
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        process.returncode = os.waitstatus_to_exitcode(status)
        found = json.loads(worker.FINDINGS.read_text()) if worker.FINDINGS.exists() else {}
        if process.returncode in (-signal.SIGALRM, -signal.SIGPROF):
            step = "later" if found and not self.job.is_whole_process else "first"
            return (found if step == "later" else {}) | {step: cap, "stopped": step}
        if process.returncode:
            raise RuntimeError(
                f"{shlex.join(map(str, command))}\n{Path('errors').read_text()[-1500:]}"
            )
        if self.job.is_whole_process:
            return found | {"first": seconds, "call": None, "memory": worker.megabytes(usage)}
        return found


def agree(ours, theirs, tolerance):
    """Whether two answers share a part, and all that they share is close. None is left out."""
    shared = ours.keys() & theirs.keys() - {"ess", "divergences"}
    for name in shared:
        a, b = (np.array(answer[name], dtype=float) for answer in (ours, theirs))
        scale = a[2] - a[1] if name in ("credible", "confidence") else np.abs(a).max()
        if a.shape != b.shape or not np.nanmax(np.abs(a - b)) <= tolerance * scale:
            return False
    return bool(shared)


def _source_at(commit):
    """The package as it was at a commit, with its bytecode."""
    folder = peers.ROOT / ".peers" / commit
    if not folder.exists():
        archive = subprocess.check_output(["git", "archive", commit, "src"], cwd=peers.ROOT)
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(folder, filter="data")
        compileall.compile_dir(folder, quiet=1)
    return folder / "src"


def _words(line, size):
    """A command's words, with patterns expanded as a shell would."""
    words = shlex.split(line.format(*size))
    return [found for word in words for found in sorted(glob(word)) or [word]]  # noqa: PTH207


def _files(folder):
    return {path for path in folder.rglob("*") if path.is_file() and path.stat().st_size}

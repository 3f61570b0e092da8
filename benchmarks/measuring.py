"""Time and memory, of a call or of a whole process."""

import re
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

W2VFAST = sys.executable, "-m", "w2vfast"


class Usage(NamedTuple):
    seconds: float
    megabytes: float  # peak anonymous memory, sampled every 20 ms (Linux); mapped files are left out


def run_process(command: Sequence[object]) -> Usage:
    peak = 0
    ended = threading.Event()

    def watch(pid: int) -> None:
        nonlocal peak
        while not ended.wait(0.02):
            with suppress(OSError):
                if found := re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{pid}/status").read_text()):
                    peak = max(peak, int(found[1]))

    with tempfile.TemporaryFile() as log:
        started = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), stdout=log, stderr=log)
        threading.Thread(target=watch, args=[process.pid], daemon=True).start()
        status = process.wait()
        seconds = time.perf_counter() - started
        ended.set()
        if status:
            log.seek(0)
            raise SystemExit(f"{command} failed with status {status}:\n{log.read()[-2000:].decode(errors='replace')}")
    return Usage(seconds, peak * 1024 / 1e6)


def seconds_of(call: Callable[[], object]) -> float:
    started = time.perf_counter()
    call()
    return time.perf_counter() - started


def median_seconds(calls: Sequence[Callable[[], object]], repeats: int) -> list[float]:
    """Time each call. The calls take turns, so that a slow spell of the machine hits them alike."""
    rounds = [list(map(seconds_of, calls)) for _ in range(repeats)]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]

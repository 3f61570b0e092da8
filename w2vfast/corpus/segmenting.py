"""Segmenting in bulk. ICU holds the GIL, so each thread hands its blocks to a process of its own."""

import json
import pickle
import subprocess
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from queue import Empty, SimpleQueue

from w2vfast.corpus.decoding import TextBlock
from w2vfast.errors import Error, flag
from w2vfast.system.resources import can_start_python
from w2vfast.system.threads import ThreadPool
from w2vfast.text.words import segmented_bytes, word_breaker

#: So little text is not worth starting processes for.
_BLOCKS_IN_THIS_PROCESS = 2
_WORKER = """
import json, pickle, sys
sys.path[:] = json.loads(sys.argv[1])
from w2vfast.text.words import segmented_bytes
while True:
    pickle.dump(segmented_bytes(*pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
    sys.stdout.flush()
"""


def segmented_blocks(blocks: Iterable[TextBlock], rule: int, pool: ThreadPool) -> Iterator[TextBlock]:
    word_breaker()  # a missing extra is reported before any work
    idle: SimpleQueue[subprocess.Popen[bytes]] = SimpleQueue()

    def stop(worker: subprocess.Popen[bytes]) -> None:
        with suppress(OSError), worker:
            worker.kill()

    def in_a_worker(text: bytes) -> bytes:
        try:
            worker = idle.get_nowait()
        except Empty:
            command = [sys.executable, "-P", "-c", _WORKER, json.dumps(list(map(str, sys.path)))]
            worker = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
            workers.callback(stop, worker)
        assert worker.stdin
        assert worker.stdout
        try:
            pickle.dump((text, rule), worker.stdin)
            worker.stdin.flush()
            result = pickle.load(worker.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            raise Error(f"a process that segments the text has ended; {flag('threads', 1)} needs none") from None
        idle.put(worker)
        return bytes(result)

    def segmented(numbered: tuple[int, TextBlock]) -> TextBlock:
        number, block = numbered
        if block.text.isascii():
            return block
        is_here = pool.size == 1 or number < _BLOCKS_IN_THIS_PROCESS or not can_start_python()
        return block._replace(text=segmented_bytes(block.text, rule) if is_here else in_a_worker(block.text))

    with ExitStack() as workers:
        yield from pool.stream(segmented, enumerate(blocks))

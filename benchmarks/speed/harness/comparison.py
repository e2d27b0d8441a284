"""Axlebox beside a peer."""

import contextlib
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from benchmarks import peers
from benchmarks.peers import timed
from benchmarks.speed.harness.case import Case, time_text


class Contest(NamedTuple):
    """The same work twice. `agree` says, of our result and the peer's, whether they are equal.

    `prepare_peer` is untimed work in the peer's process, such as fitting. Its result is passed to `peer`.
    """

    ours: Callable
    peer: Callable
    agree: Callable
    prepare_peer: Callable | None = None


@dataclass
class Comparison(Case):
    """Axlebox and a peer take turns, warm. The best round of each counts."""

    peer_name: str
    prepare: Callable
    """`prepare(folder)` makes the input and returns the `Contest`."""
    target: float
    """How many times faster than the peer Axlebox must be."""
    environment: str | None = None
    """Where the peer runs: a key of `peers.ENVIRONMENTS`, or this process."""
    rounds: int = 5

    columns = ("work", "Axlebox", "peer", "peer's time", "ratio", "target", "equal results")

    def measure(self):
        with tempfile.TemporaryDirectory() as folder:
            ours_s, peer_s, equal = self._race(*self.prepare(Path(folder)))
        ratio = peer_s / ours_s
        times = time_text(ours_s), self.peer_name, time_text(peer_s), f"{ratio:.1f}x"
        row = self.work, *times, f"{self.target:.3g}x", "yes" if equal else "NO"
        return row, equal and ratio >= self.target

    def _race(self, ours, peer, agree, prepare_peer):
        with peers.connect(self.environment) if self.environment else _in_this_process() as ask:
            ask(lambda kept: kept.update(arguments=[prepare_peer()] if prepare_peer else []))

            def take_turns():
                return timed(ours), ask(lambda kept: timed(peer, *kept["arguments"]))

            equal = bool(agree(*(result for _, result in take_turns())))
            rounds = [[seconds for seconds, _ in take_turns()] for _ in range(self.rounds)]
        return *map(min, zip(*rounds, strict=True)), equal


@contextlib.contextmanager
def _in_this_process():
    kept = {}
    yield lambda function: function(kept)

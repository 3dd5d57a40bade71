"""A client that knows what a crash may leave of its data.

Each worker has data of its own and one request in flight. So after a crash that data must be as
the last acknowledged request left it, or as the one in flight would have, and nothing in between.
Only a request that MongoDB too takes in steps, such as an insert of several, may stop after one.
"""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from stress_tests.clients import Texts
from stress_tests.server import BrokenPromiseError, Server

State = dict[Any, Any]
TEXTS = Texts(random.Random(0))
LONGEST_TEXT = 6000  # More than a page of LMDB holds.
PADDING_BYTES, SHARE_OF_PADDED = 600_000, 0.02


def text_of(value: int) -> str:
    return TEXTS.numbered(value, value % LONGEST_TEXT)


class Worker:
    # A heavy one works in only some of the rounds, or the others would seldom have a turn.
    is_heavy = False

    def __init__(self, chance: random.Random) -> None:
        self.chance = chance
        self.state: State = {}
        self.in_flight: str | None = None
        self._possible = [self.state]

    def connect(self, server: Server) -> None:
        raise NotImplementedError

    def create(self) -> None:
        """Prepares a new data folder."""

    def step(self) -> None:
        raise NotImplementedError

    def read(self) -> State:
        """Reads the state from the server, and checks whatever is derived from it."""
        raise NotImplementedError

    def new_value(self) -> int:
        """One that was never written before, and that no 32-bit number holds."""
        return self.chance.randrange(1 << 32, 1 << 62)

    def padding(self) -> str:
        """Now and then it makes a commit so large that a kill can land between its writes."""
        return TEXTS.numbered(0, PADDING_BYTES) if self.chance.random() < SHARE_OF_PADDED else ""

    @contextmanager
    def attempt(self, kind: str, *steps: State) -> Iterator[None]:
        """Goes around a request. Each step is atomic, and lists changes. None removes a key."""
        self._possible = [self.state]
        for changes in steps:
            changed = self._possible[-1] | changes
            self._possible.append({key: new for key, new in changed.items() if new is not None})
        self.in_flight = kind
        yield
        self._settle(self._possible[-1])

    def check(self) -> None:
        found = self.read()
        if found not in self._possible:
            states = found, self.state, self._possible[-1]
            lines = [f"{type(self).__name__}, with {self.in_flight or 'nothing'} in flight:"]
            for key in sorted(set().union(*states), key=str):
                now, old, new = (state.get(key) for state in states)
                if not now == old == new:
                    lines.append(f"  {key} is {now}; acknowledged {old}; last asked for {new}")
            raise BrokenPromiseError("\n".join(lines))
        self._settle(found)

    def _settle(self, state: State) -> None:
        self.state, self._possible, self.in_flight = state, [state], None

"""Reads what strace wrote of a server, and follows each marked write from its request to its reply.

A write is marked by a word that is in its request and, unless it only removes something, in what
it stores. When the reply starts to leave, all of this must have happened since the request came:

- the word was written to a file, and a sync of that file began later and has ended;
- if that is LMDB's data file, a new root was then written, which is what makes its pages count;
- the name of that file, and of each folder above it, was synced after it was made or renamed;
- the thread that replies has synced all else that it wrote.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

RECEIVES = {"read", "recvfrom", "recvmsg"}
WRITES = {"write", "writev", "pwrite64", "pwritev", "sendto", "sendmsg"}
SYNCS = {"fsync", "fdatasync"}
NAMINGS = {"openat", "mkdir", "mkdirat", "rename", "renameat", "renameat2"}
REMOVALS = {"unlink", "unlinkat"}
MARK = re.compile(r"mark\d{6}")
# It notes how much of a log was synced, and may lag behind.
DISPENSABLE = "synced.txt"
LMDB_DATA = "data.mdb"

CALL = re.compile(r"(\w+)\((.*)\) += (\d+)(?:<.*>)?")
DESCRIPTOR = re.compile(r"(\d+)<(.*?)>")
UNFINISHED = " <unfinished ...>"
# A moment before the trace began.
NEEDS_NO_SYNC = -1


def tracer(output: Path) -> list[str]:
    """A command that becomes the program which follows it, with strace looking on."""
    # Not every processor has each of the calls.
    calls = ",".join(f"?{name}" for name in sorted(RECEIVES | WRITES | SYNCS | NAMINGS | REMOVALS))
    return ["strace", "-D", "-f", "-y", "-s1000000", f"-etrace={calls}", f"-o{output}"]


class Call(NamedTuple):
    """One that succeeded. Time is counted in lines of the trace."""

    thread: str
    name: str
    arguments: str
    result: int
    began: int
    ended: int

    def descriptor(self) -> tuple[int, str]:
        """The first argument's number, and the file or socket behind it."""
        found = DESCRIPTOR.match(self.arguments)
        return (int(found[1]), found[2]) if found else (-1, "")

    def path(self) -> Path:
        """The last that it was given."""
        return Path(re.findall(r'"(.*?)"', self.arguments)[-1])

    def is_reply(self) -> bool:
        return self.name in WRITES and self.descriptor()[1].startswith("socket:")


def read_calls(lines: Iterable[str]) -> Iterator[Call]:
    """strace cuts a call in two when another thread's comes between."""
    unfinished: dict[str, tuple[int, str]] = {}
    for number, line in enumerate(lines):
        thread, text = line.rstrip().split(maxsplit=1)
        began = number
        if text.endswith(UNFINISHED):
            unfinished[thread] = number, text.removesuffix(UNFINISHED)
            continue
        if text.startswith("<... "):
            began, start = unfinished.pop(thread, (number, ""))
            text = start + text.partition(" resumed>")[2]
        if call := CALL.fullmatch(text):
            yield Call(thread, call[1], call[2], int(call[3]), began, number)


@dataclass
class Request:
    mark: str
    thread: str
    # When it was first written to each file.
    writes: dict[Path, int] = field(default_factory=dict)


class Outcome(NamedTuple):
    """How things stood when a reply left."""

    synced_in: set[Path]  # The folders of the files that held the write, and were synced.
    unsynced: list[str]


class Observer:
    def __init__(self, folder: Path, unstored_marks: set[str]) -> None:
        """For a mark that is not stored, any write of its thread under `folder` will do."""
        self._folder = folder
        self._unstored_marks = unstored_marks
        self._waiting: dict[str, Request] = {}  # By socket.
        self._written_at: dict[tuple[str, Path], int] = {}  # By thread and file.
        self._named_at: dict[Path, int] = {}
        self._synced_at: dict[Path, int] = {}
        self._rooted_at: dict[Path, int] = {}  # The sync that came before the latest root.
        self._syncing_descriptors: set[int] = set()
        self.outcomes: dict[str, Outcome] = {}  # Of the last request that had each mark.

    def follow(self, calls: Iterable[Call]) -> None:
        for call in sorted(calls, key=lambda each: each.began if each.is_reply() else each.ended):
            number, target = call.descriptor()
            if call.name in NAMINGS:
                self._note_name(call)
            elif call.name in REMOVALS:
                self._named_at.pop(call.path(), None)
            elif call.name in SYNCS:
                self._synced_at[Path(target)] = max(
                    self._synced_at.get(Path(target), 0), call.began
                )
            elif call.is_reply():
                if request := self._waiting.pop(target, None):
                    self.outcomes[request.mark] = self._judge(request, call.thread)
            elif call.name in WRITES:
                self._note_write(call, Path(target), number in self._syncing_descriptors)
            elif target.startswith("socket:") and (marks := MARK.findall(call.arguments)):
                # The older ones are the names of what it writes to.
                self._waiting[target] = Request(max(marks), call.thread)

    def _note_name(self, call: Call) -> None:
        path = call.path()
        if call.name != "openat" or ("O_CREAT" in call.arguments and path not in self._named_at):
            self._named_at[path] = call.ended
        if call.name == "openat":
            self._syncing_descriptors.discard(call.result)
            if re.search(r"\bO_D?SYNC\b", call.arguments):
                self._syncing_descriptors.add(call.result)

    def _note_write(self, call: Call, file: Path, syncs_itself: bool) -> None:
        if not file.is_relative_to(self._folder) or file.name == DISPENSABLE:
            return
        if not syncs_itself:
            self._written_at[call.thread, file] = call.ended
        elif file.name == LMDB_DATA:
            self._rooted_at[file] = self._synced_at.get(file, 0)
        for request in self._waiting.values():
            is_unstored = request.mark in self._unstored_marks and call.thread == request.thread
            if is_unstored or request.mark in call.arguments:
                request.writes.setdefault(file, NEEDS_NO_SYNC if syncs_itself else call.ended)

    def _is_synced(self, path: Path, since: int) -> bool:
        return self._synced_at.get(path, 0) > since

    def _is_committed(self, file: Path, since: int) -> bool:
        if file.name == LMDB_DATA:
            return self._rooted_at.get(file, 0) > since
        return self._is_synced(file, since)

    def _judge(self, request: Request, thread: str) -> Outcome:
        files = [file for file, since in request.writes.items() if self._is_committed(file, since)]
        unsynced = [
            f"the name of {path}"
            for file in files
            for path in (file, *file.parents)
            if not self._is_synced(path.parent, self._named_at.get(path, NEEDS_NO_SYNC))
        ]
        unsynced += (
            f"a write to {file}"
            for (writer, file), moment in self._written_at.items()
            if writer == thread and not self._is_synced(file, moment)
        )
        return Outcome({file.parent for file in files}, unsynced)

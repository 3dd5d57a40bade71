"""Records where real shards answer the document transcripts differently from one server.

    scripts/real-servers --sharded build/venv/bin/python THIS_FILE GEMEL_PROGRAM [TRANSCRIPT...]

It rewrites tests/sharded/*.answers, which cluster_transcripts_test.cc reads. That test shards the
collections in the same way.

Which shard replies first is a matter of chance. So with transcripts named, such as
stages_joins.txt, it plays those once more with hashed collections, and adds any answers that are
new. A name may be repeated.
"""

import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

TESTS = Path(__file__).resolve().parents[2] / "tests"
# It is about frames, which Gemel's router reads with the code of a single server.
LEFT_OUT = {"malformed.txt"}
HEADING = f"# Written by scripts/real_servers/{Path(__file__).name}.\n"


def steps_of(transcript: str) -> list[tuple[str, list[str]]]:
    steps = re.findall(r"^(> .*\n(?:>  .*\n)*)((?:[^>#\n].*\n)*)", transcript, re.MULTILINE)
    return [(request, answer.splitlines()) for request, answer in steps]


def with_hashed_collections(transcript: str) -> str:
    def shard_first(insert: re.Match[str]) -> str:
        if f') insert: "{insert[1]}"' in transcript[: insert.start()]:
            return insert[0]
        return f'> admin shardCollection: "%db.{insert[1]}", key: {{_id: "hashed"}}\n{insert[0]}'

    return re.sub(r'^> insert: "([\w.]+)"', shard_first, transcript, flags=re.MULTILINE)


def unwrapped(answer: list[str]) -> list[str]:
    """Without what a router adds to any reply of its kind, and which departs from nothing."""
    # It quotes each shard's reply about indexes, under its address. One is enough.
    if quoted := re.search(r'raw: \{"[^"]*": \{(.*?), ok: 1.0\}', "".join(answer)):
        return [quoted[1].replace(', commitQuorum: "votingMembers"', "")]
    lines = []
    for line in answer:
        line = re.sub(r"(^|, )recoveryToken: \{[^}]*\}|^shards: \{[^}]*\}, (?=n: )", "", line)
        lines.append(re.sub(r"^(nModified: \d+), (n: .*)", r"\2, \1", line))
    return [line for line in lines if line] or ["ok"]


def record(gemel: str, text: str) -> str:
    """A transcript that cannot be played to its end is returned as it was."""
    with tempfile.NamedTemporaryFile("w+", suffix=".txt") as copy:
        Path(copy.name).write_text(text)
        uri = os.environ["GEMEL_MONGODB_URI"]
        subprocess.run([gemel, "validate", "--against", uri, "--record", copy.name], check=False)
        return Path(copy.name).read_text()


def departures(gemel: str, name: str, is_hashed: bool) -> list[str]:
    """Steps of an answers file. The second of two equal requests is that of NAME#2."""
    alone = (TESTS / "scripts/documents" / name).read_text()
    # Gemel's primary is shard1, which also gets the lower hashes. MongoDB gives those to shard2.
    primary = "shard2" if is_hashed else "shard1"
    opening = f'> admin enableSharding: "%db", primaryShard: "{primary}"\n'
    sharded = record(gemel, opening + (with_hashed_collections(alone) if is_hashed else alone))
    answers = [
        unwrapped(answer)
        for request, answer in steps_of(sharded)[1:]
        if "shardCollection" not in request
    ]
    order = sorted if is_hashed else list
    times_asked: Counter[str] = Counter()
    found = []
    for (request, usual), answer in zip(steps_of(alone), answers, strict=True):
        times_asked[request] += 1
        place = name if times_asked[request] == 1 else f"{name}#{times_asked[request]}"
        if order(usual) != order(answer):
            found.append(f"> {place} {request[2:]}" + lines_of(order(answer)))
    return found


def lines_of(answer: list[str]) -> str:
    return "".join(f"{line}\n" for line in answer)


def save(variant: str, steps: list[str]) -> None:
    by_file = sorted(dict.fromkeys(steps), key=lambda step: step.partition(".txt")[0])
    (TESTS / f"sharded/{variant}.answers").write_text(HEADING + "".join(by_file))


def record_all(gemel: str) -> None:
    names = sorted({file.name for file in (TESTS / "scripts/documents").glob("*.txt")} - LEFT_OUT)
    for variant, is_hashed in (("unsharded", False), ("hashed", True)):
        save(variant, [step for name in names for step in departures(gemel, name, is_hashed)])


def record_more(gemel: str, names: list[str]) -> None:
    known = steps_of((TESTS / "sharded/hashed.answers").read_text())
    more = [step for name in names for step in departures(gemel, name, is_hashed=True)]
    save("hashed", [request + lines_of(answer) for request, answer in known] + more)


if __name__ == "__main__":
    if sys.argv[2:]:
        record_more(sys.argv[1], sys.argv[2:])
    else:
        record_all(sys.argv[1])

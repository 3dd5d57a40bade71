"""What the scripts that time clusters share: starting Gemel, and the table of medians."""

import json
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

WIDTH = 24

# Is given a program or a folder of them, and an empty data folder. Returns each column's seconds.
Trial = Callable[[Path, Path], Sequence[float]]


@contextmanager
def gemel_serve(program: Path, data: Path, *options: str) -> Iterator[dict[str, str]]:
    """Gives the places that it listens at."""
    command = [str(program), "serve", "--json", "--dir", str(data), *options]
    command += ["--mongo-port", "0", "--cql-port", "0", "--http-port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout is not None
            yield json.loads(process.stdout.readline())
        finally:
            process.terminate()


def print_row(name: str, cells: Sequence[str]) -> None:
    print(name.ljust(WIDTH) + "".join(cell.rjust(WIDTH) for cell in cells), flush=True)


def medians_of(name: str, trial: Callable[[Path], Sequence[float]], rounds: int) -> list[float]:
    runs = []
    for _ in range(rounds):
        with tempfile.TemporaryDirectory() as folder:
            runs.append(trial(Path(folder) / "data"))
    medians = [statistics.median(column) for column in zip(*runs, strict=True)]
    print_row(name, [f"{seconds * 1000:.1f} ms" for seconds in medians])
    return medians


def compare(columns: Sequence[str], on_gemel: Trial, on_mongodb: Trial) -> None:
    """Takes ROUNDS GEMEL_PROGRAM FOLDER_OF_MONGODB_PROGRAMS... from the command line."""
    rounds = int(sys.argv[1])
    gemel, *real_folders = map(Path, sys.argv[2:])
    print_row(f"Median of {rounds}", columns)
    ours = medians_of("gemel", partial(on_gemel, gemel), rounds)
    theirs = [
        medians_of(folder.parent.name, partial(on_mongodb, folder), rounds)
        for folder in real_folders
    ]
    ratios = [min(real) / our for our, *real in zip(ours, *theirs, strict=True)]
    print_row("Sooner than the fastest", [f"{ratio:.0f}x" for ratio in ratios])

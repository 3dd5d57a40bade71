"""Times puts, gets and scans on Gemel and on real HBase, turn and turn about.

    time_hbase.py BUILD_FOLDER [ROUNDS]

It runs under `scripts/real-servers --timing-hbase`, which starts HBase.
"""

import json
import os
import statistics
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

HERE = Path(__file__).parent
ROWS = "50000"
SECONDS = 0.75
OPERATIONS = "get", "scan", "update", "rewrite", "insert"
PHASES = [(operation, threads) for operation in OPERATIONS for threads in (1, 8)]

# The JVM counts as warm once this many rounds in a row have not beaten its best by 5%.
CALM_ROUNDS = 3
LEAST_GAIN = 1.05
LEAST_WARM_UP_ROUNDS = 10
MOST_WARM_UP_ROUNDS = 15

Timer = subprocess.Popen[str]


def start(running: ExitStack, *command: str | Path) -> Timer:
    pipe = subprocess.PIPE
    process = running.enter_context(subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True))
    running.callback(process.terminate)
    return process


def read_line(process: Timer) -> str:
    assert process.stdout is not None
    line = process.stdout.readline()
    if not line:
        sys.exit(f"{process.args!r} ended with status {process.wait()}")
    return line


def play_round(timer: Timer) -> list[float]:
    rates = []
    for operation, threads in PHASES:
        print(operation, threads, SECONDS, file=timer.stdin, flush=True)
        rates.append(float(read_line(timer)))
    return rates


def warm_up(timer: Timer) -> int:
    """Returns how many rounds it took."""
    best, calm, rounds = 0.0, 0, 0
    while rounds < (MOST_WARM_UP_ROUNDS if calm < CALM_ROUNDS else LEAST_WARM_UP_ROUNDS):
        speed = statistics.geometric_mean(play_round(timer))
        calm = 0 if speed > best * LEAST_GAIN else calm + 1
        best, rounds = max(best, speed), rounds + 1
        print(f"Warming HBase up: {speed:.0f} a second", file=sys.stderr)
    return rounds


def main(build: Path, rounds: int) -> None:
    ports = [f"--{name}-port=0" for name in ("mongo", "cql", "hbase", "http")]
    client = HERE / "hbase.sh", os.environ["GEMEL_HBASE_ZOOKEEPER_PORT"]
    with ExitStack() as running:
        server = start(running, build / "gemel", "serve", "--temp", "--json", *ports)
        uri = json.loads(read_line(server))["hbase"]
        gemel = start(running, build / "bench/gemel-hbase-timer", uri, ROWS)
        hbase = start(running, *client, "java", "-XX:+UseParallelGC", HERE / "Timer.java", ROWS)
        warm_up_rounds = warm_up(hbase)
        play_round(gemel)
        ours, theirs = zip(
            *[(play_round(gemel), play_round(hbase)) for _ in range(rounds)], strict=True
        )

    print(
        f"Operations a second: medians of {rounds} rounds, after {warm_up_rounds} to warm HBase up"
    )
    print(f"{'':<8}{'threads':>8}{'Gemel':>9}{'HBase':>9}{'ratio':>8}")
    for index, (operation, threads) in enumerate(PHASES):
        our, their = (statistics.median(rates[index] for rates in side) for side in (ours, theirs))
        print(f"{operation:<8}{threads:>8}{our:>9.0f}{their:>9.0f}{our / their:>7.1f}x")


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 5)

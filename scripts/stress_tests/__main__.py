"""The command line of `scripts/stress`."""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path
from types import ModuleType

from stress_tests import crashes, large, soak, syncs
from stress_tests.server import ENGINES, BrokenPromiseError


def parse_arguments() -> argparse.Namespace:
    common = argparse.ArgumentParser(add_help=False)
    common.add_argument("--seed", type=int, default=1, help="draws the load (default 1)")
    common.add_argument(
        "--engines", choices=ENGINES, help="only this pairing of layers and engines"
    )
    parser = argparse.ArgumentParser(prog="scripts/stress", epilog="Data goes under $TMPDIR.")
    tests = parser.add_subparsers(required=True)

    def add_test(module: ModuleType) -> argparse.ArgumentParser:
        name = module.__name__.rpartition(".")[2]
        summary = str(module.__doc__).partition("\n")[0]
        test = tests.add_parser(name, parents=[common], help=summary, description=summary)
        test.set_defaults(run=module.run)
        return test

    add_test(crashes).add_argument("--rounds", type=int, default=1000, help="default 1000")
    add_test(syncs).add_argument("--repeats", type=int, default=5, help="default 5")
    add_test(large).add_argument("--gigabytes", type=float, default=10, help="default 10")
    add_test(soak).add_argument("--minutes", type=float, default=30, help="default 30")
    return parser.parse_args()


def main() -> None:
    options = vars(parse_arguments())
    run, pairing = options.pop("run"), options.pop("engines")
    all_engines = [ENGINES[pairing]] if pairing else list(ENGINES.values())
    folder = Path(tempfile.mkdtemp(prefix="gemel-stress-")).resolve()
    print(f"Working in {folder}, which stays if the test fails.")
    try:
        run(folder, all_engines, **options)
    except BrokenPromiseError as error:
        sys.exit(f"FAILED: {error}")
    shutil.rmtree(folder)
    print("Passed.")


main()

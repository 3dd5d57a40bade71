"""Runs the benchmarks of docs/performance.md, and writes their figures between its markers.

A section that sections.py does not have is the output of `scripts/benchmark SECTION`.
"""

import argparse
import re
import subprocess
import sys
import time

from lab import ROOT, Lab
from sections import GOALS, SECTIONS

PAGE = ROOT / "docs/performance.md"
MARKED = r"(<!-- figures: ({name}) -->\n).*?(<!-- end -->)"


def figures_of(section: str, lab: Lab) -> str:
    if section in SECTIONS:
        return SECTIONS[section](lab)
    # It starts the servers that it needs, if those are not named in the environment.
    output = subprocess.check_output([ROOT / "scripts/benchmark", section], text=True)
    if output.startswith("|"):
        return output
    return f"```\n{output.strip()}\n```\n"


def rewrite(section: str, figures: str) -> None:
    pattern = re.compile(MARKED.format(name=re.escape(section)), re.DOTALL)
    page = pattern.sub(lambda found: f"{found[1]}\n{figures}\n{found[3]}", PAGE.read_text())
    PAGE.write_text(page)


def main() -> None:
    marked = re.finditer(MARKED.format(name=r"\S+"), PAGE.read_text(), re.DOTALL)
    known = [found[2] for found in marked]
    parser = argparse.ArgumentParser(prog="scripts/benchmark page", description=__doc__)
    parser.add_argument(
        "sections",
        nargs="*",
        help=f"by default all: {', '.join(known)}. `goals` stands for the first {len(GOALS)}",
    )
    parser.add_argument(
        "--warm", action="store_true", help="the Cassandras in the environment are warm already"
    )
    parser.add_argument(
        "--trial", action="store_true", help="run at a tiny size, and leave the page as it is"
    )
    options = parser.parse_args()
    sections = [
        name
        for word in options.sections or known
        for name in (GOALS if word == "goals" else [word])
    ]
    if unknown := set(sections) - set(known):
        parser.error(f"the page has no section {', '.join(sorted(unknown))}")

    with Lab(options.trial, options.warm) as lab:
        for section in sections:
            start = time.monotonic()
            with lab.section:
                figures = figures_of(section, lab)
            caveat = " (a trial: its sizes and figures mean nothing)" if options.trial else ""
            print(
                f"{section}, in {time.monotonic() - start:.0f} s{caveat}\n\n{figures}", flush=True
            )
            if not options.trial:
                rewrite(section, figures)


if __name__ == "__main__":
    try:
        main()
    except subprocess.CalledProcessError:
        sys.exit("A benchmark failed. The sections before it are on the page.")

"""The Java, Node and Go drivers, each in a small program that checks its own answers.

Their toolchains are heavy, so these tests run only with --real, after `scripts/setup drivers`.
"""

import subprocess

import pytest

from clients import BUILT, SOURCES, java, with_node_packages

PROGRAMS = {
    "java": java("DriverCheck"),
    "node": ["node", SOURCES / "node/driver_check.js"],
    "go": [BUILT / "go/driver_check"],
}

SCHEMA = [
    "CREATE TYPE address (street text, number int)",
    """CREATE TABLE people (name text PRIMARY KEY, born timestamp, balance decimal, tags set<text>,
         scores map<text, int>, home frozen<address>, notice duration, taste vector<float, 2>)""",
    """CREATE TABLE readings (sensor int, at int, level double, PRIMARY KEY (sensor, at))
         WITH CLUSTERING ORDER BY (at DESC)""",
]

pytestmark = pytest.mark.skipif("not config.getoption('real')", reason="runs with --real")


@pytest.mark.parametrize("language", PROGRAMS)
def test_driver(language, cql, cql_port):
    for statement in SCHEMA:
        cql.execute(statement)

    run = subprocess.run(
        [*PROGRAMS[language], str(cql_port), cql.keyspace],
        env=with_node_packages(),
        capture_output=True,
        text=True,
        timeout=120,
    )

    assert (run.returncode, run.stdout) == (0, "passed\n"), run.stderr
    assert cql.execute("SELECT count(*) FROM readings").one().count == 302

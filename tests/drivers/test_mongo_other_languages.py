"""Other MongoDB clients, each in a small program that checks its own answers.

Their toolchains are heavy, so these tests run only with --real, after `scripts/setup drivers`.
"""

import subprocess

import pytest

from clients import BUILT, SOURCES, java, with_node_packages

PROGRAMS = {
    "c": [BUILT / "c/mongo_check"],
    "java": java("MongoCheck"),
    "node": ["node", SOURCES / "node/mongo_check.js"],
    "mongoose": ["node", SOURCES / "node/mongoose_check.js"],
}

pytestmark = pytest.mark.skipif("not config.getoption('real')", reason="runs with --real")


@pytest.mark.parametrize("client", PROGRAMS)
def test_driver(client, mongo_uri, database):
    command = [*PROGRAMS[client], mongo_uri, database.name]
    run = subprocess.run(
        command, env=with_node_packages(), capture_output=True, text=True, timeout=120
    )
    assert run.returncode == 0 and run.stdout.endswith("passed\n"), run.stdout + run.stderr
    assert database.readings.count_documents({}) == 300


def test_mongosh(mongo_uri, database, mongosh):
    printed = mongosh(mongo_uri, SOURCES / "mongosh/shell_check.js", DATABASE=database.name)
    assert printed.endswith("passed\n") and database.readings.count_documents({}) == 300

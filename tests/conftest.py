"""Driver tests run against Gemel on both engines and, with --real, against the real servers too."""

import os
import shutil
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import sync_playwright

from gemel_server import GemelServer, on_engine


def pytest_addoption(parser):
    parser.addoption("--real", action="store_true", help="run under scripts/real-servers")


def pytest_generate_tests(metafunc):
    if "backend" in metafunc.fixturenames:
        real = ["real"] if metafunc.config.getoption("real") else []
        metafunc.parametrize("backend", ["lmdb", "rocksdb", *real], scope="session")


@pytest.fixture(scope="session")
def server(backend):
    """One `gemel serve` for both drivers, or None when the backend is the real servers."""
    if backend == "real":
        yield None
    else:
        with GemelServer("--temp", "--hbase-port", 0, *on_engine(backend)) as running:
            yield running


@pytest.fixture(scope="session")
def mongo_uri(server):
    return server.mongo_uri if server else os.environ["GEMEL_MONGODB_URI"]


@pytest.fixture(scope="session")
def cql_port(server):
    return server.cql_port if server else urlsplit(os.environ["GEMEL_CASSANDRA_URI"]).port


@pytest.fixture(scope="session")
def hbase_port(server):
    return server.hbase_port if server else urlsplit(os.environ["GEMEL_HBASE_URI"]).port


@pytest.fixture(scope="module")
def browser():
    """The machine's own Chromium, driven by Playwright, which then downloads none."""
    program = os.environ.get("GEMEL_CHROMIUM") or shutil.which("chromium")
    assert program, "install Chromium with `scripts/setup test`, or name one in GEMEL_CHROMIUM"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-gpu"])

"""Where the programs are that `scripts/setup drivers` has built, and how they are started."""

import os

from gemel_server import ROOT
from waiting import PATIENCE_SECONDS

BUILT = ROOT / "build/drivers"
SOURCES = ROOT / "tests/drivers"
MONGOSH = BUILT / "mongosh/node_modules/.bin/mongosh"


def with_node_packages():
    return os.environ | {"NODE_PATH": str(BUILT / "node/node_modules")}


def java(main_class):
    # Cassandra's driver takes its limits for requests, schemas and connections from these two.
    limits = ["basic.request.timeout", "advanced.connection.init-query-timeout"]
    options = [f"-Ddatastax-java-driver.{limit}={PATIENCE_SECONDS}s" for limit in limits]
    classes = f"{BUILT}/java:{BUILT}/java/*"
    return ["java", "-XX:TieredStopAtLevel=1", *options, "-cp", classes, main_class]

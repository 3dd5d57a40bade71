"""The colour histogram of the scenes that `gemel media load` has stored, as a Spark job.

    python histogram.py --jars FOLDER mongodb://127.0.0.1:27017/media
    python histogram.py --jars FOLDER cql://127.0.0.1:9042/media

It prints what `gemel media histogram --json` prints. Nothing in it knows whether the server is
Gemel, MongoDB or Cassandra: it reads through the official connectors, which pom.xml names.
"""

import argparse
import json
import os
import sys
from pathlib import Path
from urllib.parse import unquote, urlsplit

from pyspark.sql import DataFrame, SparkSession, functions

USUAL_DATABASE = "media"
USUAL_CQL_PORT = 9042
# A bin is 16 * red + 4 * green + blue, where each is one of these levels.
LEVELS = ["00", "55", "aa", "ff"]


def start_spark(master: str, jars: Path | None) -> SparkSession:
    builder = SparkSession.Builder().appName("colour histogram").master(master)
    if master.startswith("local"):
        os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
        builder = builder.config("spark.ui.enabled", "false")
        # A task that prefers a node at 127.0.0.2 would wait for ever for a worker there.
        builder = builder.config("spark.locality.wait", "0")
    if jars:
        builder = builder.config("spark.jars", ",".join(map(str, sorted(jars.glob("*.jar")))))
    # There are only 64 bins to group by, and Spark would spread them over 200 tasks.
    return builder.config("spark.sql.shuffle.partitions", "2").getOrCreate()


def read_documents(spark: SparkSession, uri: str, split_mb: int) -> DataFrame:
    """The connector samples `_id`, and gives each task a range of it."""
    options = {
        "connection.uri": uri,
        "database": urlsplit(uri).path.strip("/") or USUAL_DATABASE,
        "collection": "descriptions",
        "partitioner.options.chunkSize": str(split_mb),
    }
    schema = "_id string, histogram array<struct<bin: int, weight: int>>"
    scenes = spark.read.format("mongodb").options(**options).schema(schema).load()
    return scenes.selectExpr("_id AS name", "inline(histogram)")


def read_rows(spark: SparkSession, uri: str, split_mb: int) -> DataFrame:
    """The connector gives each task ranges of tokens that lie on the same nodes."""
    parts = urlsplit(uri)
    options = {
        "spark.cassandra.connection.host": parts.hostname or "",
        "spark.cassandra.connection.port": str(parts.port or USUAL_CQL_PORT),
        "spark.cassandra.input.split.sizeInMB": str(split_mb),
        "keyspace": parts.path.strip("/") or USUAL_DATABASE,
        "table": "scenes",
    }
    if parts.username:
        password = unquote(parts.password or "") or os.environ["GEMEL_PASSWORD"]
        options["spark.cassandra.auth.username"] = unquote(parts.username)
        options["spark.cassandra.auth.password"] = password
    scenes = spark.read.format("org.apache.spark.sql.cassandra").options(**options).load()
    return scenes.selectExpr("name", "explode(histogram) AS (bin, weight)")


READERS = {"mongodb": read_documents, "cql": read_rows}


def colour_of(number: int) -> str:
    return "#" + LEVELS[number // 16] + LEVELS[number // 4 % 4] + LEVELS[number % 4]


def histogram(weights: DataFrame) -> list[dict[str, int | str]]:
    """`weights` has a row for each bin of each scene."""
    totals = weights.groupBy("bin").agg(functions.count("*"), functions.sum("weight"))
    return [
        {"bin": number, "colour": colour_of(number), "scenes": scenes, "weight": weight}
        for number, scenes, weight in sorted(totals.collect())
    ]


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(description="Add up the colours of all stored scenes.")
    parser.add_argument("uri", help="mongodb://HOST:PORT/DATABASE or cql://HOST:PORT/KEYSPACE")
    parser.add_argument("--jars", type=Path, help="a folder of the connectors, if Spark lacks them")
    parser.add_argument("--master", default="local[2]", help="where Spark runs")
    parser.add_argument("--split-mb", type=int, default=64, help="how much data one task reads")
    options = parser.parse_args(arguments)
    read = READERS.get(urlsplit(options.uri).scheme)
    if read is None:
        parser.error("the URI must start with mongodb:// or cql://")

    weights = read(start_spark(options.master, options.jars), options.uri, options.split_mb)
    print(f"splits: {weights.rdd.getNumPartitions()}", file=sys.stderr)
    print(json.dumps(histogram(weights)))


if __name__ == "__main__":
    main(sys.argv[1:])

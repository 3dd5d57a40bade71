"""`gemel shell` against a URI, beside the shells whose statements it takes."""

import os
import re
import subprocess

import pytest

from clients import MONGOSH
from gemel_server import PROGRAM, ROOT
from shells import failure, rows_in, shell
from waiting import patient

TRANSCRIPT = ROOT / "tests/shell/mongosh.txt"
MARK = "@@@"
NOTICE = re.compile(r"^(\w*Warning:|warning:|\(node:|\(Use `node|See https).*\n", re.MULTILINE)
ERROR = re.compile(r"^(Uncaught|stdin:\d+:|Mongo\w*Error)", re.MULTILINE)


def recorded():
    steps = re.findall(r"^> (.*)\n((?:[^>#\n].*\n)*)", TRANSCRIPT.read_text(), re.MULTILINE)
    return [(statement, " ".join(answer.split())) for statement, answer in steps]


def answers_of(command, environment):
    """Each statement of the transcript, with what the shell prints for it."""
    statements = [statement for statement, _ in recorded()]
    script = "".join(f"print('{MARK}')\n{statement}\n" for statement in statements)
    printed = subprocess.run(
        command,
        input=f"prompt = ''\n{script}print('{MARK}')\n",
        env=os.environ | environment | {"TZ": "UTC"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=120,
    ).stdout
    answers = NOTICE.sub("", printed).split(MARK)[1:-1]
    return [
        (statement, "error" if ERROR.search(answer) else " ".join(answer.split()))
        for statement, answer in zip(statements, answers, strict=True)
    ]


def test_statements_mean_what_they_do_in_mongosh(mongo_uri, database):
    uri = f"{mongo_uri.rstrip('/')}/{database.name}"
    assert answers_of([PROGRAM, "shell", "--keep-going", uri], {}) == recorded()


def test_the_transcript_is_mongoshs(backend, mongo_uri, database, mongosh, tmp_path):
    if backend != "real":
        pytest.skip("it needs the real server and the real shell")
    uri = f"{mongo_uri.rstrip('/')}/{database.name}"
    assert answers_of([MONGOSH, "--quiet", patient(uri)], {"HOME": str(tmp_path)}) == recorded()


def test_a_query_is_traced_through_explain(mongo_uri, database):
    database.people.insert_many({"_id": age, "age": age} for age in range(50))
    database.people.create_index("age")
    printed = shell(
        "db.people.find({age: {$gt: 46}})\ndb.people.deleteMany({_id: {$lt: 2}})",
        "--trace",
        f"{mongo_uri.rstrip('/')}/{database.name}",
    )
    for line in (
        "Plan: IXSCAN age_1 -> FETCH",
        "Index bounds of age: (46, inf.0]",
        "Index keys examined: 3",
        "Documents examined: 3",
        "deletedCount: 2",
    ):
        assert line in printed


def test_cql_shows_the_rows_that_cqlsh_does(cql, cql_port, cqlsh):
    shell(
        """
        CREATE TABLE t (k int, c text, n bigint, b blob, d date, u uuid, s set<text>,
                        m map<int, frozen<list<text>>>, PRIMARY KEY (k, c));
        BEGIN BATCH
          INSERT INTO t (k, c, n, b, d) VALUES (1, 'a;b -- c', -5, 0xcafe, '2020-02-29'); // one
          INSERT INTO t (k, c, u, s, m)
            VALUES (1, $$it's$$, 50554d6e-29bb-11e5-b345-feff819cdc9f, {'x', 'y'}, {1: ['z']});
        APPLY BATCH;
        """,
        f"cql://127.0.0.1:{cql_port}/{cql.keyspace}",
    )
    query = "SELECT * FROM t WHERE k = 1;\n"
    rows = rows_in(shell(query, f"cql://127.0.0.1:{cql_port}/{cql.keyspace}"))
    assert len(rows) == 3
    assert rows == rows_in(cqlsh(query))


def test_cql_pages_traces_and_points_at_errors(cql, cql_port):
    uri = f"cql://127.0.0.1:{cql_port}/{cql.keyspace}"
    cql.execute("CREATE TABLE t (k int PRIMARY KEY, v int)")
    inserts = "".join(f"INSERT INTO t (k, v) VALUES ({k}, 0);\n" for k in range(230))
    printed = shell(inserts + "SELECT * FROM t;", uri)
    assert sorted(int(k) for k, _ in rows_in(printed) if k != "k") == list(range(230))
    assert "(230 rows)" in printed

    traced = rows_in(shell("TRACING ON\nSELECT v FROM t WHERE k = 1;", uri))
    assert traced[0] == ["µs", "trace"] and len(traced) > 3
    assert "  FORM t;\n  ^" in failure("SELECT *\nFORM t;", uri)
    assert "SELECT w FROM t;\n         ^" in failure("SELECT w FROM t;", uri)

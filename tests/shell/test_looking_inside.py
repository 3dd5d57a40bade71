"""Traces and inspection. Each figure follows from what the test has written and flushed."""

import json
import os
import subprocess

import pytest

from gemel_server import GemelServer, run_gemel
from shells import failure, keyspace_of, rows_in, shell

# Three table files, whose ranges of keys overlap. Each has one of the rows 4, 5 and 6.
THREE_FILES = (
    keyspace_of(1)
    + "CREATE TABLE t (k int, c int, v text, PRIMARY KEY (k, c))"
    + " WITH compaction = {'class': 'SizeTieredCompactionStrategy', 'enabled': 'false'};\n"
    + "".join(
        "".join(f"INSERT INTO t (k, c, v) VALUES (1, {c}, 'x');\n" for c in (0, middle, 9))
        + "flush\n"
        for middle in (4, 5, 6)
    )
)


def last_trace(script, *arguments):
    """The rows of the trace of a script's last statement, without their times."""
    *before, last = script.strip().splitlines()
    rows = rows_in(shell("\n".join([*before, "TRACING ON", last]), *arguments))
    header = next(number for number, row in enumerate(rows) if row[0] == "µs")
    return [" ".join(row[1:]) for row in rows[header + 1 :]]


def test_bloom_filters_spare_the_files_that_lack_a_row():
    trace = last_trace(THREE_FILES + "SELECT * FROM t WHERE k = 1 AND c = 5;")
    assert "Row cache: 0 hits, 1 miss" in trace
    assert "Bloom filters: 2 said no, 1 said maybe" in trace
    assert "SSTables read: 1" in trace
    assert "Blocks read: 1 from files, 0 from the block cache" in trace


@pytest.mark.parametrize("condition", ["k = 1", "k = 1 AND c = 9"])
@pytest.mark.parametrize("control, files", [("", 3), ("compact", 1)])
def test_a_compaction_leaves_fewer_files_to_read(condition, control, files):
    uncached = THREE_FILES.replace(
        "WITH compaction", "WITH caching = {'keys': 'NONE'} AND compaction"
    )
    trace = last_trace(f"{uncached}{control}\nSELECT * FROM t WHERE {condition};")
    assert f"SSTables read: {files}" in trace


def test_the_memtable_and_then_the_row_cache_answer():
    script = THREE_FILES + "INSERT INTO t (k, c) VALUES (1, 99);\n"
    query = "SELECT * FROM t WHERE k = 1 AND c = 99;\n"
    assert {"Memtable: 1 search", "SSTables read: 0"} <= set(last_trace(script + query))
    cached = {"Row cache: 1 hit, 0 misses", "Memtable: 0 searches"}
    assert cached <= set(last_trace(script + 3 * query))


@pytest.mark.parametrize("engine", ["rocksdb", "lmdb"])
def test_tombstones_are_counted_by_kind_and_only_within_the_slice(engine):
    script = f"""{THREE_FILES}
        DELETE FROM t WHERE k = 1 AND c IN (0, 4, 9);
        DELETE v FROM t WHERE k = 1 AND c = 5;
        UPDATE t USING TTL 5 SET v = 'y' WHERE k = 1 AND c = 6;
        DELETE FROM t WHERE k = 1 AND c > 20;
        advance 6s
        SELECT * FROM t WHERE k = 1 AND c < 9;
    """
    trace = last_trace(script, "--column-engine", engine)
    assert "Tombstones skipped: 5 (1 range, 2 rows, 1 cell, 1 expired cell)" in trace
    assert "Answering the client with 2 rows" in trace
    assert ("B-tree depth: 1" in trace) == (engine == "lmdb")


def test_a_ring_traces_each_hop_and_the_repair_that_a_read_makes():
    script = f"""{keyspace_of(3)}
        CREATE TABLE t (k int PRIMARY KEY, v text);
        set hints off
        stop node3
        INSERT INTO t (k, v) VALUES (1, 'a') USING TIMESTAMP 5;
        start node3
        CONSISTENCY ALL
        SELECT * FROM t WHERE k = 1;
    """
    trace = last_trace(script, "--nodes", 3)
    story = [
        "node1 Sending ReadRequest from node1 to node3",
        "node3 Received ReadRequest from node1 to node3",
        "node3 Stored rows read: 0",
        "node1 Received reply to ReadRequest from node3 to node1",
        "node1 digest mismatch: in t",
        "node3 Wrote the row k = 1 of k.t: (row marker) at 5, v = 'a' at 5",
        "node1 Answering the client with 1 row",
    ]
    places = [trace.index(line) for line in story]
    assert places == sorted(places)
    assert not any("Gossip" in line for line in trace)


def test_a_message_into_a_cut_that_nobody_has_noticed_is_lost():
    script = f"""{keyspace_of(2)}
        CREATE TABLE t (k int PRIMARY KEY);
        cut node1 node2
        INSERT INTO t (k) VALUES (1);
    """
    trace = last_trace(script, "--nodes", 2, "--detector", "phi")
    assert "node1 Lost WriteRequest from node1 to node2" in trace


def test_a_request_that_fails_has_its_trace_with_what_timers_did():
    script = f"""{keyspace_of(3)}
        CREATE TABLE t (k int PRIMARY KEY);
        set read-timeout 200ms
        pause node2 node3
        CONSISTENCY QUORUM
        TRACING ON
        SELECT * FROM t WHERE k = 1;
    """
    done = run_gemel("shell", "--nodes", 3, input=script)
    assert "ReadTimeout" in done.stderr
    assert done.stdout.count("Sending ReadRequest") == 2 and "speculative read" in done.stdout


@pytest.mark.parametrize("cluster", [[], ["--replica-set", 3], ["--shards", 2]])
def test_a_document_trace_gives_the_depth_as_the_tree_grows(cluster):
    documents = ", ".join(f"{{_id: {n}, text: '{'x' * 100}'}}" for n in range(100))
    query = "db.c.find({_id: 7})\n"
    script = f"db.c.insertOne({{}})\n{query}db.c.insertMany([{documents}])\n{query}"
    printed = shell(script, "--trace", *cluster)
    assert printed.rindex("B-tree depth: 2") > printed.index("insertedIds")
    assert cluster or printed.index("B-tree depth: 1") < printed.index("insertedIds")


def inspected(server, *arguments):
    return json.loads(server.ctl("--json", "inspect", *arguments))["nodes"]


def cells_of(key):
    return [(c["column"], c["value"], c["timestamp"], c["state"]) for c in key["cells"]]


def test_inspection_shows_the_cells_and_tombstones_that_statements_left():
    with GemelServer("--temp") as server:
        script = f"""{keyspace_of(1)}
            CREATE TABLE t (k int, c text, m map<int, text>, PRIMARY KEY (k, c))
              WITH CLUSTERING ORDER BY (c DESC);
            INSERT INTO t (k, c, m) VALUES (1, 'b', {{7: 'x'}}) USING TIMESTAMP 10;
            INSERT INTO t (k, c) VALUES (1, 'm') USING TIMESTAMP 10;
            DELETE m[8] FROM t USING TIMESTAMP 15 WHERE k = 1 AND c = 'b';
            DELETE FROM t USING TIMESTAMP 20 WHERE k = 1 AND c > 'k';
            DELETE FROM t USING TIMESTAMP 30 WHERE k = 1 AND c = 'a';
            DELETE FROM t USING TIMESTAMP 40 WHERE k = 2;
            inspect T key=1
        """
        printed = shell(
            script, f"cql://127.0.0.1:{server.cql_port}", "--http-port", server.http_port
        )
        assert printed.endswith(server.ctl("inspect", "k.t", "key=1"))

        [node] = inspected(server, "k.t")
        assert [(key["kind"], key["meaning"], cells_of(key)) for key in node["keys"]] == [
            (
                "range tombstone",
                "k = 1, from the start to before c = 'k'",
                [("(deletion)", "", "20", "tombstone")],
            ),
            ("row", "k = 1, c = 'm'", [("(row marker)", "", "10", "hidden")]),
            (
                "row",
                "k = 1, c = 'b'",
                [
                    ("(row marker)", "", "10", "live"),
                    ("m", "", "9", "tombstone"),
                    ("m[7]", "'x'", "10", "live"),
                    ("m[8]", "", "15", "tombstone"),
                ],
            ),
            ("row", "k = 1, c = 'a'", [("(deletion)", "", "30", "tombstone")]),
            ("partition", "k = 2", [("(deletion)", "", "40", "tombstone")]),
        ]
        [node] = inspected(server, "k.t", "limit=2")
        assert len(node["keys"]) == 2 and node["has_more"]

        server.ctl("advance", "11d")
        server.ctl("compact")
        [node] = inspected(server, "k.t")
        assert [key["meaning"] for key in node["keys"]] == ["k = 1, c = 'b'"]


def test_inspection_shows_a_document_its_index_entries_and_its_past():
    printed = shell("""
        db.c.createIndex({tags: -1})
        db.c.insertMany([{_id: 7, tags: ["a", "b"]}, {_id: "other"}])
        db.c.updateOne({_id: 7}, {$set: {n: 1}})
        inspect c key=7
    """)
    listing = printed[printed.index("documents on lmdb") :]
    # The keys are those that docs/documents.md derives.
    assert "72000000010000000000000001\n" in listing
    assert "6900000003c39dffff0000000000000001\n" in listing
    assert listing.count("index entry") == 3 and listing.count("oplog entry") == 2
    assert "other" not in listing


def test_inspection_shows_hbases_versions_and_markers():
    printed = shell("""
        create 't', 'f'
        put 't', 'r', 'f:a', 'old', 1
        deleteall 't', 'r', 'f:a', 2
        put 't', 'r', 'f:a', 'new', 3
        inspect t
    """)
    cells = [line.split()[1:3] for line in printed.splitlines() if line.strip().startswith("f:a")]
    assert cells == [["new", "@3"], ["tombstone", "@2"], ["old", "hidden"]]


def test_inspection_follows_the_engines_as_they_fill():
    with GemelServer("--temp") as server:
        uris = [server.mongo_uri, f"cql://127.0.0.1:{server.cql_port}"]
        documents = ", ".join(f"{{text: '{'x' * 200}'}}" for _ in range(100))
        script = f"{THREE_FILES}INSERT INTO t (k, c) VALUES (2, 2);\ndb.c.insertMany([{documents}])"
        shell(script, *uris, "--http-port", server.http_port)

        b_tree, lsm_tree = inspected(server)
        [tree] = b_tree["trees"]
        assert (tree["depth"], tree["branch_pages"]) == (2, 1) and tree["leaf_pages"] > 5
        family = lsm_tree["families"][-1]
        assert family["memtable_entries"] == 1
        assert [(file["level"], file["entries"]) for file in family["files"]] == 3 * [(0, 3)]

        server.ctl("compact")
        [lsm_tree] = inspected(server, "layer=columns")
        [file] = lsm_tree["families"][-1]["files"]
        latest = lsm_tree["compactions"][-1]
        assert (latest["input_files"], latest["output_files"]) == (4, 1)
        assert (file["level"], file["entries"]) == (latest["output_level"], 6)


def test_a_login_of_cqls_own_is_not_got_round_through_http():
    secret = os.environ | {"GEMEL_CQL_PASSWORD": "sesame", "GEMEL_PASSWORD": "sesame"}
    login = os.environ | {"GEMEL_CQL_PASSWORD": "sesame"}
    with GemelServer("--temp", "--cql-user", "ada", env=login) as server:
        place = f"127.0.0.1:{server.cql_port}"
        script = keyspace_of(1) + "CREATE TABLE t (k text PRIMARY KEY);\n"
        script += "TRACING ON\nINSERT INTO t (k) VALUES ('private');"
        assert "private" in shell(script, f"cql://ada@{place}", env=secret)

        assert "private" not in failure("SELECT * FROM system_traces.events;", f"cql://{place}")
        with pytest.raises(subprocess.CalledProcessError) as refusal:
            server.ctl("inspect", "k.t")
        assert "token" in refusal.value.stderr
        assert "memtable" in server.ctl("inspect")


@pytest.mark.parametrize("cluster", [[], ["--replica-set", 3], ["--shards", 2]], ids=str)
def test_a_traced_write_takes_effect_once(cluster):
    script = """
        db.c.insertMany([{_id: 1, n: 0}, {_id: 2, n: 0}, {_id: 3, n: 0}, {_id: 4, n: 0}])
        db.sums.insertOne({_id: 1, n: 100})
        db.c.updateMany({}, {$inc: {n: 1}})
        db.c.findAndModify({query: {_id: 1}, update: {$inc: {n: 10}}})
        db.c.updateOne({_id: 5}, {$inc: {n: 7}}, {upsert: true})
        db.c.deleteOne({n: 1})
        db.c.findOneAndDelete({n: 1})
        db.c.aggregate([{$set: {n: {$multiply: ["$n", 2]}}}, {$out: "c"}])
        db.c.aggregate([{$match: {_id: 1}}, {$merge: {into: "sums",
            whenMatched: [{$set: {n: {$add: ["$n", "$$new.n"]}}}]}}])
        TRACING OFF
        db.c.find({}, {_id: 0}).sort({n: 1})
        db.sums.find()
    """
    printed = shell(script, "--trace", *cluster)
    assert printed.count("Plan: ") >= 7
    assert printed.endswith("OFF\n{ n: 2 }\n{ n: 14 }\n{ n: 22 }\n{ _id: 1, n: 122 }\n")


@pytest.mark.parametrize("cluster", [[], ["--nodes", 3]], ids=str)
def test_a_reset_forgets_the_traces(cluster):
    script = f"""{keyspace_of(1)}
        CREATE TABLE t (k text PRIMARY KEY);
        TRACING ON
        INSERT INTO t (k) VALUES ('private');
        TRACING OFF
    """
    look = "SELECT * FROM system_traces.sessions; SELECT * FROM system_traces.events;"
    before, after = shell(f"{script}{look}\nreset\n{look}", *cluster).split("reset: done")
    assert "private" in before.split("TRACING is OFF")[1]
    assert after.count("(0 rows)") == 2

"""Scripts in `gemel shell`: the three languages, the controls, errors and the exit status."""

import json
import subprocess

import pytest

from gemel_server import PROGRAM, GemelServer, run_gemel
from shells import failure, keyspace_of, rows_in, shell

LECTURE = """\
// Three languages, with the prompts that they were copied with.
> use shop
shop> db.people.insertMany([
...   {_id: 1, name: "Ada", age: 36},   // a trailing comma
...   {_id: 2, name: 'Bob', age: 19},
... ])
rs0 [direct: primary] shop> db.people.find({age: {$gt: 21}})
                              .sort({name: 1})
-- CQL
cqlsh> CREATE KEYSPACE k WITH replication =
   ...   {'class': 'SimpleStrategy', 'replication_factor': 1};
cqlsh> USE k;
cqlsh:k> CREATE TABLE t (k int PRIMARY KEY, v text); /* two on
a line */ insert into t (k, v) values (1, 'a;
b');
cqlsh:k> SELECT * FROM t;
# HBase
hbase(main):001:0> create 'test', 'cf'
hbase(main):002:0> put 'test', 'row1', 'cf:a',
hbase(main):003:0*   "\\x00\\xFFok", 7
hbase:004:0> get 'test', 'row1'
"""


def test_statements_as_lecture_notes_print_them():
    printed = shell(LECTURE)
    assert "{ _id: 1, name: 'Ada', age: 36 }\n" in printed and "Bob" not in printed
    assert rows_in(printed) == [
        ["k", "v"],
        ["1", "a;\\nb"],
        ["ROW", "COLUMN", "TIMESTAMP", "VALUE"],
        ["row1", "cf:a", "7", "\\x00\\xFFok"],
    ]


def test_a_file_may_come_from_windows_or_a_slide(tmp_path):
    script = tmp_path / "notes.txt"
    slide = LECTURE.replace("WITH ", "WITH\u00a0").replace("age: ", "age:\u00a0")
    script.write_bytes(b"\xef\xbb\xbf" + slide.replace("\n", "\r\n").encode())
    assert shell("", script) == shell(LECTURE)
    script.write_text(LECTURE, encoding="utf-16")
    assert "save it as UTF-8" in failure("", script)


@pytest.mark.parametrize(
    "statement, place, words",
    [
        ("db.c.find({age: {$gt 21}})", "21", "expected a colon"),
        ("db.c.find({name: “Ada”})", "“", 'type " for'),
        ("db.c.find({n: –1})", "–", "dash"),
        ("db.c.find({address.city: 1})", ".city", "needs quotes"),
        ("db.c.find({name: 'Ada})", "'", "never closed"),
        ("db.c.findone()", "findone", "it is spelled findOne"),
        ("db.c.find({_id: ObjectId('12')})", "'12'", "24 hexadecimal digits"),
        ("db.c.insertOne({at: ISODate('2020-13-45')})", "'2020", "not a date"),
        ("new Date('01-02-2020')", "'01", "two ways"),
        ("new Date('02.03.2020 10:00')", "'02", "two ways"),
        ("new Date('1/2/65')", "'1/", "two ways"),
        ("new Date('Jun 23 65 10:00:00 +0200')", "'Jun", "two ways"),
        ("ISODate(2020)", "2020", "string"),
        ("db.c.dropIndex('*')", "'*'", "dropIndexes"),
        ("db.c.find()[0]", "0", "toArray"),
        ("db.c.insertOne({zip: 01234})", "01234", "octal"),
        ("db.c.find().forEach(d => print(d))", "d =>", "does not support"),
        ("for (;;) {}", "for", "mongosh"),
        ("SELECT * FROM system.local WHERE key = ‘local’;", "‘", "type ' for"),
        ("SLECT * FROM t;", "SLECT", "no statement begins"),
        ("CONSISTENCY MOST", "MOST", "QUORUM"),
        ("put ‘t’, 'r', 'f:c', 'v'", "‘", "type ' for"),
        ("scan 't', {LIMIT => 1, ZIP => 2}", "ZIP", "STARTROW"),
        ("put 't', 'r', 'f:c', 010", "010", "octal"),
        ("put 't', 'r', 'f:c', 1.50", "1.50", "needs quotes"),
        ("delete 't', 'r', 'f'", "'f'", "deleteall"),
        ("get 't', 'r', 'f:c:toInt'", "'f:", "formatter"),
        ("scan 't', {ROWPREFIXFILTER => 'a', STARTROW => 'ab'}", "{", "PrefixFilter"),
        ("count 't', LIMIT => 1", "LIMIT", "INTERVAL"),
        ("alter 't', NAME => 'f'", "alter", "does not support"),
    ],
)
def test_an_error_points_at_its_place(statement, place, words):
    said = failure(f"\n{statement}\n")
    assert said.startswith("stdin:2: ") and words in said
    assert f"  {statement}\n  {' ' * statement.index(place)}^\n" in said


def test_delete_and_desc_belong_to_two_languages():
    script = f"""{keyspace_of(1)}
        CREATE TABLE t (k int PRIMARY KEY, "A" int, "B" int);
        INSERT INTO t (k, "A", "B") VALUES (1, 2, 3);
        delete "A"
          from t where k = 1;
        delete "A", "B"\tfrom t where k = 1;
        SELECT * FROM t;
        create 't', 'f'
        desc 't'
    """
    printed = shell(script)
    assert ["1", "null", "null"] in rows_in(printed) and "Table t is ENABLED" in printed


def test_a_script_stops_at_its_first_failure_unless_told_to_go_on(tmp_path):
    script = "db.c.insertOne({_id: 1})\ndb.c.insertOne({_id: 1})\ndb.c.insertOne({_id: 2})\n"
    for options, count in ([], 1), (["--keep-going"], 2):
        folder = tmp_path / str(count)
        assert "stdin:2: DuplicateKey" in failure(script, "--dir", folder, *options)
        assert shell("", "--dir", folder, "-e", "db.c.countDocuments()") == f"{count}\n"


def test_a_statement_that_does_not_parse_does_nothing():
    script = "db.c.insertOne({})\ndb.c.drop() oops\ndb.c.countDocuments()\nexit\nprint('late')"
    done = run_gemel("shell", "--keep-going", input=script)
    assert done.returncode == 1 and done.stdout.endswith("\n1\n")


def test_dots_that_stand_for_a_filter_are_not_taken_for_a_prompt():
    assert "SyntaxError" in failure("> db.c.deleteMany({\n  ... // your filter\n})")


def test_results_that_cannot_be_written_are_a_failure():
    with open("/dev/full", "w") as full:
        assert subprocess.run([PROGRAM, "shell", "-e", "1 + 1"], stdout=full).returncode == 1


def test_a_script_shows_every_page():
    documents = ", ".join(f"{{_id: {n}}}" for n in range(250))
    printed = shell(f"var made = db.c.insertMany([{documents}])\ndb.c.find()")
    assert printed.splitlines() == [f"{{ _id: {n} }}" for n in range(250)]


def test_a_misspelled_keyspace_is_not_left_for_the_old_one():
    script = keyspace_of(1) + "CREATE TABLE t (k int PRIMARY KEY);\nuse kk;\nTRUNCATE t;"
    assert "No keyspace" in failure(script)


def test_stored_control_characters_are_shown_and_not_obeyed():
    script = rf"""{keyspace_of(1)}
        db.c.insertOne({{_id: "\x1b[2J\u009b\u202e", "\x07": 1}})
        db.c.findOne()._id
        db.c.find()
        db.c.insertOne({{_id: "\x1b[2J\u009b\u202e"}})
        inspect test.c
        db["\x1b"].insertOne({{}})
        show collections
        CREATE TABLE t (k text PRIMARY KEY);
        TRACING ON
        INSERT INTO t (k) VALUES (blobAsText(0x1b5b324ac29b));
        SELECT * FROM t;
        inspect t
    """
    done = run_gemel("shell", "--keep-going", input=script)
    printed = done.stdout + done.stderr
    assert printed.count(r"\x1b[2J\u009b") >= 7
    assert printed.replace("\n", "").isprintable()


def test_consistency_and_the_controls_show_a_stale_read():
    script = f"""{keyspace_of(3)}
        CREATE TABLE t (k int PRIMARY KEY, v text);
        CONSISTENCY ALL
        INSERT INTO t (k, v) VALUES (1, 'old');
        partition node1,node2 node3
        CONSISTENCY QUORUM
        UPDATE t SET v = 'new' WHERE k = 1;
        SELECT * FROM t WHERE k = 1;
        connect node3
        CONSISTENCY ONE
        SELECT * FROM t WHERE k = 1;
        CONSISTENCY QUORUM
        SELECT * FROM t WHERE k = 1;
    """
    done = run_gemel("shell", "--nodes", 3, input=script)
    assert [v for k, v in rows_in(done.stdout) if k == "1"] == ["new", "old"]
    assert "Unavailable" in done.stderr


def test_the_shell_follows_a_replica_sets_primary():
    script = """
        var made = db.c.insertOne({_id: 1}, {writeConcern: {w: 3}})
        stop member1
        advance 30s
        made = db.c.insertOne({_id: 2}, {writeConcern: {w: 2}})
        rs.status().members[0].health
        connect member3
        db.c.countDocuments()
    """
    assert shell(script, "--replica-set", 3).endswith("0\ntalking to member3\n2\n")


def test_sharding_helpers_and_a_trace_of_each_shard():
    script = """
        sh.shardCollection("test.c", {n: 1})
        db.c.insertMany([{n: 1}, {n: 7}, {n: 8}])
        sh.stopBalancer()
        sh.splitAt("test.c", {n: 5})
        sh.moveChunk("test.c", {n: 1}, "shard1")
        sh.moveChunk("test.c", {n: 5}, "shard2")
        sh.status()
        TRACING ON
        db.c.find({n: {$gt: 0}})
    """
    printed = shell(script, "--shards", 2)
    assert "{ n: 5 } to { n: MaxKey() } on shard2" in printed
    assert ["shard1", "Returned: 1"] in rows_in(printed)
    assert ["shard2", "Returned: 2"] in rows_in(printed)


def test_the_controls_of_a_running_server_need_its_http_port():
    with GemelServer("--temp", "--nodes", 3) as ring:
        uri = f"cql://127.0.0.1:{ring.cql_port}"
        assert "--http-port" in failure("stop node2", uri)
        assert "no mongodb:// server" in failure("db.c.find()", uri)
        script = f"{keyspace_of(3)}\nstop node2\nCONSISTENCY ALL\n"
        script += "CREATE TABLE t (k int PRIMARY KEY);\nSELECT * FROM t;"
        assert "Unavailable" in failure(script, uri, "--http-port", ring.http_port)


HBASE_TABLE = """
    create 't', {NAME => 'f', VERSIONS => 3}, 'g'
    put 't', 'a', 'f:x', 'one', 1
    put 't', 'a', 'f:x', 'two', 2
    put 't', 'a', 'g:y', 3, 3
    put 't', 'b1', 'f:x', 'four', 4
    put 't', 'b2', 'f:x', 'five', 5
"""


@pytest.mark.parametrize(
    "statements, values",
    [
        ("get 't', 'a'", "two 3"),
        ("get 't', 'b'", ""),
        ("get 't', 'a', 'g'", "3"),
        ("get 't', 'a', {COLUMN => 'f:x', VERSIONS => 5}", "two one"),
        ("get('t', 'a', COLUMN => ['f:x', 'g:y'], TIMESTAMP => 1)", "one"),
        ("scan 't'", "two 3 four five"),
        ("scan 't', {STARTROW => 'b', LIMIT => 1}", "four"),
        ("scan 't', {COLUMNS => 'f', STOPROW => 'b2'}", "two four"),
        ("scan 't', ROWPREFIXFILTER => 'b'", "four five"),
        ("scan 't', {REVERSED => true, LIMIT => 2}", "five four"),
        ("scan 't', {TIMERANGE => [4, 9], LIMIT => 1}", "four"),
        ("scan 't', {FILTER => \"ValueFilter(=, 'substring:iv')\"}", "five"),
        ("delete 't', 'a', 'g:y'\ndeleteall 't', 'b1'\nscan 't'", "two five"),
        ("count 't', INTERVAL => 10, CACHE => 5\nscan 't', {CACHE => 5, LIMIT => 1}", "two 3"),
        ("put 't', 'c', 'f:x', 1.5\nput 't', 'c', 'g:x', -2.0\nget 't', 'c'", "1.5 -2.0"),
        ('delete "t", "a", "g:y" # from the notes\nget "t", "a"', "two"),
        ("truncate 't'\nscan 't'", ""),
    ],
)
def test_hbase_reads(statements, values):
    assert [row[-1] for row in rows_in(shell(HBASE_TABLE + statements))[1:]] == values.split()


def test_hbase_tables_come_and_go_also_behind_a_uri():
    with GemelServer("--temp", "--hbase-port", 0) as server:
        uri = json.loads(server.ctl("--json", "status"))["layers"]["hbase"]["uri"]
        assert shell(HBASE_TABLE + "count 't'\nlist", uri).endswith(
            "(3 rows)\n TABLE\n-------\n t\n(1 row)\n"
        )
        assert "COUNTER VALUE = 5" in shell("incr 't', 'c', 'f:n', 5", uri)
        assert "TableNotDisabledException" in failure("drop 't'", uri)
        assert shell("disable 't'\ndrop 't'\nlist", uri).endswith("(0 rows)\n")

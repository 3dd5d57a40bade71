"""`gemel import` and `gemel export` against servers. The official drivers say what was stored."""

import csv
import datetime
import gzip
import io
import json
from decimal import Decimal

import bson
import pytest
from bson import json_util

from gemel_server import run_gemel

TOWNS = (
    "Towns\n\nzip;Town name;founded;area\n02134;Allston;31.01.1868;4,5\n90210;Beverly Hills;;14,8\n"
)


def gemel(*arguments, status=0, **options):
    done = run_gemel(*arguments, **options)
    assert done.returncode == status, done.stderr
    return done


@pytest.fixture
def collection(mongo_uri, database):
    """The options that name the collection `things`."""
    return ["--target", f"{mongo_uri}/{database.name}", "--collection", "things"]


@pytest.fixture
def table(cql_port, cql):
    """Gives the options that name a table."""
    return lambda name: ["--target", f"cql://127.0.0.1:{cql_port}/{cql.keyspace}", "--table", name]


def test_a_spreadsheet_becomes_documents(collection, database, tmp_path):
    (tmp_path / "towns.csv.gz").write_bytes(gzip.compress(TOWNS.encode("utf-16")))
    gemel("import", tmp_path / "towns.csv.gz", *collection)
    founded = datetime.datetime(1868, 1, 31)
    assert list(database.things.find({}, {"_id": 0})) == [
        {"zip": "02134", "Town name": "Allston", "founded": founded, "area": 4.5},
        {"zip": "90210", "Town name": "Beverly Hills", "area": 14.8},
    ]


@pytest.mark.parametrize("mode", [json_util.CANONICAL_JSON_OPTIONS, json_util.LEGACY_JSON_OPTIONS])
def test_extended_json_is_pymongos(collection, database, mode):
    document = {
        "_id": bson.ObjectId(),
        "numbers": [1, bson.Int64(2**40), 0.1, bson.Decimal128("1.10"), float("-inf")],
        "dates": [datetime.datetime(1900, 1, 1), datetime.datetime(2024, 1, 1, 0, 0, 0, 5000)],
        "rare": [b"\0\xff", bson.Regex("^a", "i"), bson.Timestamp(1, 2), bson.MaxKey(), None],
        "code": [bson.Code("f()"), bson.Code("g(x)", {"x": 1}), bson.DBRef("c", 1)],
    }
    gemel("import", *collection, input=json_util.dumps(document, json_options=mode))
    assert bson.encode(database.things.find_one()) == bson.encode(document)
    for form in [[], ["--canonical"]]:
        exported = json_util.loads(gemel("export", *collection, *form).stdout)
        assert bson.encode(exported) == bson.encode(document)


def test_bad_records_are_named_and_the_rest_load(collection, database, tmp_path):
    lines = [json.dumps({"_id": i, "v": "old"}) for i in range(25_000)]
    lines[6], lines[12_000], lines[24_000] = '{"_id": 6,', '{"_id": 3}', '{"_id": [1]}'
    (tmp_path / "a.jsonl").write_text("\n".join(lines))
    done = gemel("import", tmp_path / "a.jsonl", *collection, status=1)
    for line in [7, 12_001, 24_001]:
        assert f"a.jsonl: line {line}: " in done.stderr
    assert "did not load 3 records" in done.stderr
    assert "Loaded 24997 records" in done.stdout
    assert gemel("export", *collection).stdout.count('"old"') == 24_997

    again = '{"_id": 1, "v": "new"} {"_id": 6, "v": "new"}'
    gemel("import", *collection, "--on-duplicate", "skip", input=again)
    assert database.things.distinct("_id", {"v": "new"}) == [6]
    gemel("import", *collection, "--on-duplicate", "replace", input=again)
    assert database.things.distinct("_id", {"v": "new"}) == [1, 6]


def test_exported_csv_holds_no_formula(collection, database):
    texts = ["=1+1", "+1", "-2+3", "@SUM(A1)", "\t=1", "\r=1", " =1", "＝1", "\x01=1"]
    database.things.insert_many({"_id": -i, "=h": text} for i, text in enumerate(texts))
    exported = gemel("export", *collection, "--format", "csv").stdout
    header, *rows = csv.reader(io.StringIO(exported))
    assert header == ["_id", "'=h"]
    assert [(int(number), text[0]) for number, text in rows] == [(-i, "'") for i in range(9)]


def test_export_chooses_documents_and_fields(collection, database):
    database.things.insert_many({"_id": i, "a": {"x": i, "y": 0}, "b": "b"} for i in range(3))
    choice = ["--query", '{"_id": {"$gt": 1}}', "--fields", "b,a.x,c"]
    assert gemel("export", *collection, *choice, "--format", "csv").stdout == "b,a.x,c\nb,2,\n"


def test_import_chooses_nested_fields(collection, database):
    for text in ["a.x,a.y,b,c\n1,2,3,4\n", '{"a": {"x": 1, "y": 2}, "b": 3, "c": 4}']:
        done = gemel("import", *collection, "--fields", "a.x,b,typo", input=text)
        assert 'no record has the field "typo"' in done.stderr
    assert list(database.things.find({}, {"_id": 0})) == [{"a": {"x": 1}, "b": 3}] * 2


def test_a_row_like_the_header_or_a_note_comes_back(collection, database):
    rows = [{"k": "k", "v": "v"}, {"k": "Note: none"}]
    gemel("import", *collection, input=json.dumps(rows))
    exported = gemel("export", *collection, "--fields", "k,v", "--separator", ";").stdout
    database.things.drop()
    gemel("import", *collection, input=exported)
    assert list(database.things.find({}, {"_id": 0})) == rows


def test_a_misleading_name_is_refused(collection, tmp_path):
    assert ".xlsx" in gemel("export", tmp_path / "a.xlsx", *collection, status=1).stderr
    folder = f"{tmp_path}/mongodb://ann:secret@localhost"
    assert "secret" not in gemel("import", "-c", "a", "--dir", folder, input="{}", status=1).stderr
    assert not list(tmp_path.iterdir())


def test_a_table_is_made_to_fit_the_records(table, cql):
    records = [
        {"id": 1, "at": {"km": 1}, "tags": ["a"], "on": {"$date": "2024-01-31T00:00:00Z"}},
        {"id": 2, "at": {"km": 2.5}, "tags": [], 'Odd"); name': [{"a": 1}]},
    ]
    gemel("import", *table("made"), input=json.dumps(records))
    schema = "SELECT column_name, type FROM system_schema.columns WHERE keyspace_name = %s"
    assert dict(map(tuple, cql.execute(schema, [cql.keyspace]))) == {
        "id": "bigint",
        "at.km": "double",
        "tags": "frozen<list<text>>",
        "on": "date",
        'Odd"); name': "text",
    }
    records[1]['Odd"); name'] = '[{"a":1}]'
    exported = json.loads(gemel("export", *table("made"), "--format", "json").stdout)
    assert sorted(exported, key=lambda record: record["id"]) == records


def test_an_existing_table_says_what_cells_hold(table, cql):
    cql.execute("CREATE TABLE t (zip int PRIMARY KEY, town_name text, founded date, area decimal)")
    done = gemel("import", *table("t"), input=TOWNS + "3000000000;Far;;1\n1;X;soon;1\n", status=1)
    assert 'line 6: column "zip": "3000000000" does not fit the type int' in done.stderr
    assert 'line 7: "soon" in column "founded" is not a date' in done.stderr
    row = cql.execute("SELECT * FROM t WHERE zip = 2134").one()
    assert (row.town_name, str(row.founded), row.area) == ("Allston", "1868-01-31", Decimal("4.5"))


def test_no_row_is_overwritten_unasked(table, cql):
    rows = "k,c,v\n" + "".join(f"a,{i},old\n" for i in range(3000)) + "a,2999,new\na,5,new\n"
    done = gemel("import", *table("t"), "--key", "k,c", input=rows, status=1)
    assert "line 3002: the primary key" in done.stderr
    assert "line 3003: the primary key" in done.stderr
    assert "line 2: " in gemel("import", *table("t"), input="k,c,v\na,7,new", status=1).stderr
    assert [row.v for row in cql.execute("SELECT v FROM t")] == ["old"] * 3000

    gemel("import", *table("t"), "--on-duplicate", "replace", input="k,c,v\na,0,x\na,0,y\na,1,")
    assert [row.v for row in cql.execute("SELECT v FROM t LIMIT 3")] == ["y", None, "old"]


def test_static_columns_and_counters(table, cql):
    cql.execute("CREATE TABLE s (k int, c int, shared text STATIC, PRIMARY KEY (k, c))")
    done = gemel("import", *table("s"), input="k,c,shared\n1,1,a\n1,2,a\n1,3,b\n2,,z", status=1)
    assert "line 4: the static column" in done.stderr
    assert list(cql.execute("SELECT * FROM s")) == [(1, 1, "a"), (1, 2, "a"), (2, None, "z")]

    cql.execute("CREATE TABLE n (k int PRIMARY KEY, hits counter)")
    gemel("import", *table("n"), input="k,hits\n1,5")
    gemel("import", *table("n"), input="k,hits\n1,5", status=1)
    assert list(cql.execute("SELECT * FROM n")) == [(1, 5)]


EVERY_TYPE = {
    "ascii": "'007'",
    "bigint": "-9223372036854775808",
    "blob": "0x00ff",
    "boolean": "true",
    "date": "'1066-10-14'",
    "decimal": "1.10",
    "double": "NaN",
    "duration": "-1mo2d3h",
    "float": "0.1",
    "inet": "'::1'",
    "int": "7",
    "smallint": "-3",
    "text": "''",
    "time": "'01:02:03.000000004'",
    "timestamp": "'2024-01-31 12:00:00.001Z'",
    "timeuuid": "e5df185e-06b7-11f2-9c64-fd6f001f8bd4",
    "tinyint": "1",
    "uuid": "123e4567-e89b-42d3-a456-426614174000",
    "varint": "9" * 50,
    "list<decimal>": "[1.50, 1e-40]",
    "set<text>": "{'a', '=b'}",
    "map<int, timestamp>": "{1: 0}",
    "map<text, int>": "{'$date': 1}",
    "map<frozen<list<int>>, blob>": "{[1]: 0x}",
    "tuple<int, text, date>": "(1, null, '2024-01-31')",
    "frozen<spot>": "{x: 1.5, \"Tags\": {'a'}}",
    "spot": "{x: -Infinity}",
    "vector<float, 2>": "[0.1, 2]",
}


def test_every_type_comes_back_from_every_format(table, cql, tmp_path):
    cql.execute('CREATE TYPE spot (x double, "Tags" frozen<set<text>>)')
    names = [f"c{i}" for i in range(len(EVERY_TYPE))]
    columns = ", ".join(map(" ".join, zip(names, EVERY_TYPE, strict=True)))
    for name in ["original", "copy"]:
        cql.execute(f"CREATE TABLE {name} (k int PRIMARY KEY, {columns})")
    values = ", ".join(EVERY_TYPE.values())
    cql.execute(f"INSERT INTO original (k, {', '.join(names)}) VALUES (1, {values})")
    cql.execute("INSERT INTO original (k) VALUES (2)")

    for file in ["a.jsonl", "a.csv", "a.xml"]:
        cql.execute("DELETE FROM copy WHERE k IN (1, 2)")
        gemel("export", tmp_path / file, *table("original"))
        gemel("import", tmp_path / file, *table("copy"))
        copied, original = (cql.execute(f"SELECT * FROM {name}") for name in ["copy", "original"])
        assert repr(list(copied)) == repr(list(original)), file

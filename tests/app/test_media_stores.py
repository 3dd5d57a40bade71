"""`gemel media load`, `get`, `search` and `histogram`, in both models and on the real servers."""

import gzip
import json
import os
import random
import shutil
import subprocess
import uuid
from collections import Counter
from xml.etree import ElementTree
from xml.sax.saxutils import escape, quoteattr

import gridfs
import pymongo
import pytest

from cql_sessions import connect
from gemel_server import PROGRAM, run_gemel
from scenes import BOX, EXAMPLES, describe, moved, shape, write_scene

EXPERIMENTS = ["fetch", "read_field", "write", "search_indexed", "search_scan", "map_reduce"]
FOREIGN = """<?xml version="1.0" encoding="ISO-8859-1"?>
<!-- From another tool -->
<m:Mpeg7 xmlns:m="urn:mpeg:mpeg7:schema:2004" xmlns="urn:mpeg:mpeg7:schema:2004">
  <m:Name xml:lang="fr">Caf\xe9
     cr\xe8me&#13;</m:Name>
  <Raw.Values xmlns="" width="">007 -1.#IND00</Raw.Values>
  <m:Name><![CDATA[a < b]]></m:Name>
  <Geometry3D ObjectType="Teapot"><DominantColor3D><Value>
    <Percentage>1</Percentage><Index>0 0 255</Index>
  </Value></DominantColor3D></Geometry3D>
</m:Mpeg7><!-- The end -->""".encode("latin-1")


class Media:
    """Runs `gemel media` on one target."""

    def __init__(self, *target):
        self.target = target

    def run(self, *arguments):
        return run_gemel("media", *arguments, *self.target)

    def output(self, *arguments):
        command = [PROGRAM, "media", *map(str, [*arguments, *self.target])]
        return subprocess.run(command, stdout=subprocess.PIPE, check=True, timeout=100).stdout

    def json(self, *arguments):
        return json.loads(self.output(*arguments, "--json"))

    def found(self, *arguments):
        return [match["name"].rsplit("/")[-1] for match in self.json("search", *arguments)]


@pytest.fixture(scope="module")
def database(mongo_uri, cql_port):
    name = f"media_{uuid.uuid4().hex}"
    with pymongo.MongoClient(mongo_uri) as client, connect(cql_port) as session:
        yield client[name], session
        client.drop_database(name)
        session.execute(f"DROP KEYSPACE IF EXISTS {name}")


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    folder = tmp_path_factory.mktemp("library")
    run_gemel("media", "generate", folder, "--scenes", 40, "--seed", 7, check=True)
    # The same parts in another arrangement must not pass for a copy.
    for name, offset, turn in [("pair", 3, 0), ("pair_apart", 4, 0), ("pair_turned", 3, 1)]:
        parts = shape("<Circle2D/>") + moved(f"{offset} 0 0")
        body = f"<Transform rotation='1 1 0 {turn}'>{parts}</Transform>"
        write_scene(folder / f"{name}.x3d", moved(f"{turn}e4 0 0", body))
    return folder


@pytest.fixture(scope="module", params=["documents", "columns"])
def media(request, mongo_uri, cql_port, database, library):
    """A target that holds the library. Tests that load more keep its totals as they are."""
    uri = mongo_uri if request.param == "documents" else f"cql://127.0.0.1:{cql_port}"
    target = Media("--target", uri, "--db", database[0].name)
    assert target.output("load", library) == b"Loaded 43 of 43 files.\n"
    return target


def canonical(xml):
    return ElementTree.canonicalize(xml, with_comments=True)


def bin_of(rgb):
    return sum(round(channel / 85) * 4**power for power, channel in enumerate(reversed(rgb)))


def test_searches_and_the_histogram_agree_with_the_descriptions(media, library):
    scenes = {path.name: describe(path) for path in sorted(library.iterdir())}
    bins = {name: {bin_of(c["rgb"]) for c in scene["colours"]} for name, scene in scenes.items()}
    for name in list(scenes)[::9]:
        kind, rgb = next(iter(scenes[name]["shapes"])), scenes[name]["colours"][0]["rgb"]
        with_kind = [other for other in scenes if kind in scenes[other]["shapes"]]
        with_colour = [other for other in scenes if bin_of(rgb) in bins[other]]
        middling = [other for other in scenes if 5 <= scenes[other]["volume"] <= 60]
        conditions = [
            ["--shape", kind.lower()],
            ["--colour", ",".join(map(str, rgb))],
            ["--min-volume", 5, "--max-volume", 60],
        ]
        assert [media.found(*c) for c in conditions] == [with_kind, with_colour, middling]
        assert media.found(*sum(conditions, [])) == sorted(
            set(with_kind) & set(with_colour) & set(middling)
        )
    assert media.found("--shape", "Box", "--shape", "Circle2D", "--limit", 1) == ["pair.x3d"]
    assert media.found("--shape", "Box' OR '1'='1") == []

    totals = media.json("histogram")
    assert totals == media.json("histogram", "--method", "mapreduce")
    assert {t["bin"]: t["scenes"] for t in totals} == Counter(b for s in bins.values() for b in s)
    weights = Counter()
    for colour in (colour for scene in scenes.values() for colour in scene["colours"]):
        weights[bin_of(colour["rgb"])] += colour["share"] * 10_000
    assert {t["bin"]: t["weight"] for t in totals} == pytest.approx(weights, abs=4)


def test_a_moved_and_turned_copy_ranks_first(media, library):
    first, second = media.json("search", "--like", library / "pair.x3d")[:2]
    assert first["name"].endswith("pair_turned.x3d") and first["likeness"] == pytest.approx(1)
    assert second["name"].endswith("pair_apart.x3d") and second["likeness"] < 0.99


def random_content(draw, depth):
    parts = []
    for _ in range(draw.randrange(5 if depth < 4 else 1)):
        name = draw.choice(["A", "B", "x:A", "a.b", "_id"])
        text = "".join(draw.choices("a <&\"'é😀\n", k=draw.randrange(4)))
        attribute = draw.choice(["", f" k={quoteattr(text)}"])
        element = f"<{name}{attribute}>{random_content(draw, depth + 1)}</{name}>"
        parts.append(draw.choice([*[element] * 4, escape(f" t{text}"), "<!--c-->", "<?p q?>"]))
    return "".join(parts)


def test_any_xml_comes_back_equivalent(media, tmp_path):
    draw = random.Random(1)
    for i in range(25):
        (tmp_path / f"{i}.xml").write_text(
            f"<Mpeg7 xmlns:x='urn:x'>t{random_content(draw, 0)}</Mpeg7>"
        )
    long = "".join(f"<Value>{i}</Value>" for i in range(6000))
    (tmp_path / "long.xml").write_text(f"<Mpeg7>t{long}</Mpeg7>")
    (tmp_path / "empty.xml").write_text("<Mpeg7/>")
    media.output("load", tmp_path)
    for path in tmp_path.iterdir():
        assert canonical(media.output("get", path)) == canonical(path.read_bytes())


def test_originals_come_back_byte_for_byte_and_can_be_replaced(media, tmp_path):
    path = tmp_path / 'it\'s "mine" $é.xml'
    noise = random.Random(1).randbytes(600_000).hex()
    for content in [gzip.compress(f"<Mpeg7><A/><B>{noise}</B></Mpeg7>".encode()), b"<Mpeg7/>\r\n"]:
        path.write_bytes(content)
        report = media.output("load", path)
        assert media.output("get", "--original", path) == content
    assert b"1 replaced" in report
    assert canonical(media.output("get", path)) == "<Mpeg7></Mpeg7>"


def test_a_reload_changes_what_is_found(media, tmp_path):
    totals = media.json("histogram")
    paths = [tmp_path / "a/twin.x3d", tmp_path / "b/twin.x3d"]
    for kind, colour in [("Disk2D", "1 0 0"), ("Arc2D", "0 0 1")]:
        for path in paths:
            write_scene(path, shape(f"<{kind}/>", colour))
        media.output("load", tmp_path)
    assert media.found("--shape", "Disk2D") == []
    assert media.found("--shape", "Arc2D", "--colour", "black") == 2 * ["twin.x3d"]
    media.output("load", *(write_scene(path, "") for path in paths))
    assert media.json("histogram") == totals


@pytest.mark.parametrize("media", ["columns"], indirect=True)
def test_a_reload_that_is_cut_off_loses_nothing(media, database, tmp_path):
    """The load is stopped half way by a table that it cannot write to."""
    keyspace, cql = database[0].name, database[1]
    path = tmp_path / "kept.xml"
    old = b"<Mpeg7><Old></Old></Mpeg7>"
    path.write_bytes(old)
    media.output("load", path)
    path.write_text("<Mpeg7><Lost/><Lost/></Mpeg7>")
    cql.execute(f"ALTER TABLE {keyspace}.objects DROP colour")
    assert media.run("load", path).returncode == 1
    cql.execute(f"ALTER TABLE {keyspace}.objects ADD colour text")
    paths = f"SELECT path FROM {keyspace}.descriptions WHERE name = '{path}'"
    assert "/Mpeg7/Lost" in [row.path for row in cql.execute(paths)]
    assert "kept.xml" in media.found()
    assert media.output("get", "--original", path) == old
    assert b"<Old" in media.output("get", path) and b"<Lost" not in media.output("get", path)

    path.write_text("<Mpeg7><New/></Mpeg7>")
    assert b"1 replaced" in media.output("load", path)
    assert [row.path for row in cql.execute(paths)] == ["/Mpeg7/New"]


def test_a_load_of_nothing_but_refusals_fails(media, tmp_path):
    result = media.run("load", write_scene(tmp_path / "bad.x3d", "<Group>"))
    assert (result.returncode, result.stdout) == (1, "Loaded 0 of 1 files.\n")
    assert "bad.x3d: line 2" in result.stderr


def test_the_layouts_are_open_to_the_usual_drivers(media, database, library):
    documents, cql = database
    name, original = str(library / "pair.x3d"), (library / "pair.x3d").read_bytes()
    if media.target[1].startswith("mongodb"):
        assert gridfs.GridFS(documents).get_last_version(name).read() == original
        version = {"xml.Mpeg7.Description.DescriptionMetadata.Version": "3.3", "_id": name}
        assert documents.descriptions.count_documents(version) == 1
        for query in [{"types": "Box"}, {"colours": 63}, {"volume": {"$gt": 5}}]:
            assert "IXSCAN" in str(documents.descriptions.find(query).explain()["queryPlanner"])
    else:
        by_field = f"SELECT value FROM {documents.name}.descriptions_by_field WHERE field = %s"
        values = cql.execute(f"{by_field} AND name = %s", ["Geometry3D/@ObjectType", name])
        assert [row.value for row in values] == ["Circle2D", "Box"]
        objects = f"SELECT type, volume FROM {documents.name}.objects WHERE name = %s"
        assert list(map(tuple, cql.execute(objects, [name]))) == [("Circle2D", 0), ("Box", 8)]


@pytest.mark.parametrize("layer", ["documents", "columns"])
def test_a_data_folder_gets_both_models(tmp_path, layer):
    (tmp_path / "foreign.xml").write_bytes(FOREIGN)
    Media("--dir", tmp_path / "data").output("load", EXAMPLES, tmp_path / "foreign.xml")
    media = Media("--dir", tmp_path / "data", "--layer", layer)
    hut = EXAMPLES / "hut.x3d"
    assert media.output("get", hut).decode() == run_gemel("media", "describe", hut).stdout
    assert media.found("--like", os.path.relpath(hut))[0] == "hut_turned.x3d"
    assert media.found("--shape", "Teapot", "--colour", "blue") == ["foreign.xml"]

    xml = media.output("get", tmp_path / "foreign.xml")
    stripped = {"with_comments": True, "strip_text": True}
    assert ElementTree.canonicalize(xml, **stripped) == ElementTree.canonicalize(
        FOREIGN, **stripped
    )
    assert ElementTree.fromstring(xml)[0].text == "Café\n     crème\r"
    assert "nothing is stored" in media.run("get", "absent.x3d").stderr


def test_a_refused_file_does_not_stop_the_others(tmp_path):
    write_scene(tmp_path / "in/good.x3d", BOX)
    (tmp_path / "in/page.xml").write_text("<html/>")
    (tmp_path / "in/deep.xml").write_text("<Mpeg7>" + "<A>" * 99 + "</A>" * 99 + "</Mpeg7>")
    long_name = "A" * 3000
    wide = f"<Mpeg7><{long_name}>{'<B/>' * 60_000}</{long_name}></Mpeg7>"
    (tmp_path / "in/wide.xml").write_text(wide)
    media = Media("--dir", tmp_path / "data")
    result = media.run("load", tmp_path / "in", tmp_path / "absent.x3d")
    assert (result.returncode, result.stdout) == (1, "Loaded 1 of 5 files.\n")
    assert "wide.xml: its description has over 150 MB of paths" in result.stderr
    for cause in ["page.xml: this is neither", "deep.xml: its elements", "absent.x3d: No such"]:
        assert cause in result.stderr
    assert media.found() == ["good.x3d"]


def test_a_seed_gives_the_same_scenes_again(tmp_path, library):
    for seed in [7, 8]:
        run_gemel("media", "generate", tmp_path / str(seed), "--scenes", 3, "--seed", seed)
    texts = [
        (folder / "scene000002.x3d").read_text()
        for folder in [library, *sorted(tmp_path.iterdir())]
    ]
    assert texts[0] == texts[1] != texts[2]
    assert "is not empty" in run_gemel("media", "generate", library).stderr


def test_compare_runs_the_experiments_on_a_folder_of_scenes(tmp_path):
    shutil.copytree(EXAMPLES, tmp_path, dirs_exist_ok=True)
    (tmp_path / "foreign.xml").write_bytes(FOREIGN)
    (tmp_path / "page.xml").write_text("<html/>")
    (tmp_path / "empty.xml").write_text("<Mpeg7/>")
    result = run_gemel("compare", "--json", tmp_path)
    assert result.returncode == 0, result.stderr
    assert "page.xml, which is not X3D or MPEG-7" in result.stderr
    report = json.loads(result.stdout)
    assert report["records"] == 6
    assert [list(run["phases"]) for run in report["runs"]] == 4 * [["load", *EXPERIMENTS, "flush"]]
    assert list(report["baseline"]) == ["load", *EXPERIMENTS]
    assert "XPath" in run_gemel("compare", EXAMPLES, check=True).stdout


def test_bench_checks_the_experiments_on_running_servers(mongo_uri, cql_port):
    targets = ["--target", mongo_uri, "--target", f"cql://127.0.0.1:{cql_port}"]
    sizes = ["--records", 60, "--rounds", 2, "--warm-up", 0, "--durability", "as-is"]
    result = run_gemel("bench", "media", *targets, *sizes, "--json")
    assert result.returncode == 0, result.stderr
    assert {row["phase"] for row in json.loads(result.stdout)["results"]} >= set(EXPERIMENTS)

"""How `gemel media describe` reads files, what it writes, and what it refuses."""

import gzip
from xml.etree import ElementTree

import pytest
from pytest import approx

from gemel_server import run_gemel
from scenes import BOX, EXAMPLES, describe, moved, shape, write_scene


def refusal(path):
    result = run_gemel("media", "describe", path)
    assert (result.returncode, result.stdout) == (1, "")
    assert str(path) in result.stderr
    return result.stderr


def mpeg7(path):
    return ElementTree.fromstring(run_gemel("media", "describe", path, check=True).stdout)


def test_the_xml_has_shapes_textures_lights_and_viewpoints():
    root = mpeg7(EXAMPLES / "hut.x3d")
    assert root.tag == "{urn:mpeg:mpeg7:schema:2001}Mpeg7"
    roof = root.find(".//*[@name='Roof']")
    assert roof.find(".//{*}Geometry3D").get("ObjectType") == "Cone"
    assert roof.findtext(".//{*}Index") == "255 0 0"
    assert roof.find(".//{*}BoundingBox3DSize").get("BoxWidth") == "6"
    assert roof.find(".//{*}BoundingBox3DCenter").get("BoxCenterH") == "3"
    assert root.findtext(".//*[@id='Textures']//{*}MediaUri") == "bark.png"
    assert root.find(".//{*}Lighting3D").get("lightingType") == "DirectionalLight"
    assert root.findtext(".//{*}Viewpoint3DPosition/{*}Position") == "0 2 14"
    assert root.findtext(".//{*}ColorHistogram").split()[48] == "1667"


def test_the_xml_has_routes_and_motions():
    root = mpeg7(EXAMPLES / "traffic_light.x3d")
    senders = [route.get("fromNodeType") for route in root.findall(".//{*}Route")]
    assert senders == ["TouchSensor", "TimeSensor", "OrientationInterpolator"]
    assert root.findtext(".//{*}KeyTimePoint") == "0 0.5 1"


def test_a_viewpoint_is_placed_in_the_world(tmp_path):
    body = "<Transform rotation='0 1 0 1.5707963268'><Viewpoint orientation='0 1 0 1'/></Transform>"
    root = mpeg7(write_scene(tmp_path / "a.x3d", moved("1 2 3", body)))
    for name, expected in {"Position": [11, 2, 3], "Orientation": [0, 1, 0, 2.5707963268]}.items():
        assert list(map(float, root.findtext(f".//{{*}}{name}").split())) == approx(expected)


@pytest.mark.parametrize(
    ("declared", "save"),
    [
        ("UTF-8", lambda text: text.encode("utf-8-sig")),
        ("UTF-8", lambda text: gzip.compress(text.replace("\n", "\r\n").encode())),
        ("UTF-16", lambda text: text.encode("utf-16")),
        ("Windows-1252", lambda text: text.encode("cp1252")),
    ],
)
def test_any_encoding_is_read(tmp_path, declared, save):
    text = f"""<?xml version="1.0" encoding="{declared}"?>
        <!DOCTYPE X3D SYSTEM "absent.dtd">
        <Group><Viewpoint description='Café €'/>{BOX}</Group>"""
    (tmp_path / "a.x3d").write_bytes(save(text))
    assert mpeg7(tmp_path / "a.x3d").find(".//{*}Viewpoint3D").get("description") == "Café €"


def test_only_files_below_the_folder_are_opened(tmp_path):
    outside = write_scene(tmp_path / "scenes2/secret.x3d", shape("<Cone/>"))
    write_scene(tmp_path / "scenes/a box.x3d", BOX)
    write_scene(tmp_path / "scenes/sub/up.x3d", "<Inline url='../a%20box.x3d'/>")
    (tmp_path / "scenes/link.x3d").symlink_to(outside)
    (tmp_path / "scenes/folder").symlink_to(outside.parent)
    urls = ["../scenes2/secret.x3d", outside, "link.x3d", "folder/secret.x3d", outside.as_uri()]
    inlines = "".join(f"<Inline url='\"{url}\"'/>" for url in [*urls, "gone.x3d", "sub/up.x3d"])
    scene = write_scene(tmp_path / "scenes/a.x3d", inlines + "<Inline load='false' url='a.x3d'/>")
    assert describe(scene)["shapes"] == {"Box": 1}
    notes = run_gemel("media", "describe", scene).stderr
    assert notes.count("outside the scene's folder") == 4
    assert "is a URL" in notes and "gone.x3d is missing" in notes


@pytest.mark.parametrize(
    "urls",
    [
        ["./Parts/../Parts/A Box.x3d"],
        ["Parts\\A Box.x3d"],
        ["parts/a%20box.X3D"],
        [" Parts/A Box.x3d?version=2#View "],
        ["100%25.x3d"],
        ["", "Parts/A Box.x3d"],
        ["old.WRL", "Parts/A Box.x3d"],
        ["damaged.x3d", "Parts/A Box.x3d"],
    ],
    ids=range(8),
)
def test_an_address_is_found_however_it_is_spelt(tmp_path, urls):
    write_scene(tmp_path / "Parts/A Box.x3d", BOX)
    write_scene(tmp_path / "100%25.x3d", BOX)
    write_scene(tmp_path / "damaged.x3d", "<Group>")
    (tmp_path / "old.WRL").write_text("#VRML V2.0 utf8")
    listed = " ".join(f'"{url}"' for url in urls)
    scene = write_scene(tmp_path / "scene.x3d", f"<Inline url='{listed}'/>")
    assert describe(scene)["shapes"] == {"Box": 1}


def test_no_spelling_leads_out_of_the_folder(tmp_path):
    outside = write_scene(tmp_path / "secret.x3d", BOX)
    urls = ["..\\secret.x3d", "%2e%2e/secret.x3d", "../SECRET.x3d", "LINK.x3d", "UP/secret.x3d"]
    scene = write_scene(tmp_path / "in/a.x3d", "".join(f"<Inline url='{url}'/>" for url in urls))
    (tmp_path / "in/link.x3d").symlink_to(outside)
    (tmp_path / "in/up").symlink_to(tmp_path)
    assert describe(scene)["shapes"] == {}


def test_misplaced_nodes_are_noted_and_not_counted(tmp_path):
    body = "<Cone/><transform><shape><box/></shape></transform><Shape><Material/><Box/></Shape>"
    scene = write_scene(tmp_path / "a.x3d", body)
    assert describe(scene)["shapes"] == {"Box": 1}
    notes = run_gemel("media", "describe", scene).stderr
    assert "<Cone>, which is not in a <Shape>" in notes and "<transform>" in notes


def test_an_ampersand_that_starts_no_reference_stays(tmp_path):
    body = "<!-- &x; --><Script><![CDATA[a &b;]]></Script><Viewpoint description='R&D &#xe9;'/>"
    root = mpeg7(write_scene(tmp_path / "a.x3d", body))
    assert root.find(".//{*}Viewpoint3D").get("description") == "R&D é"


def doubling(step):
    return "".join(map(step, range(1, 80)))


def prototype(name, body, interface=""):
    return (
        f"<ProtoDeclare name='{name}'><ProtoInterface>{interface}</ProtoInterface>"
        f"<ProtoBody><Group>{body}</Group></ProtoBody></ProtoDeclare>"
    )


def instance(name, body=""):
    return f"<ProtoInstance name='{name}'>{body}</ProtoInstance>"


def wrapping_twice(level):
    """No two instances are alike, since each wraps what it was given in a node of its own."""
    given = "<Group><IS><connect nodeField='children' protoField='x'/></IS></Group>"
    inner = instance(f"P{level - 1}", f"<fieldValue name='x'>{given}</fieldValue>")
    return prototype(f"P{level}", 2 * inner, "<field name='x' type='MFNode'/>")


def uses(level):
    return f"<Group DEF='G{level}'>" + 2 * f"<Group USE='G{level - 1}'/>" + "</Group>"


REFUSED = {
    "use cycle": ("<Group DEF='A'><Group><Group USE='A'/></Group></Group>", "cyclic"),
    "unknown use": ("<Shape USE='A'/>", "no DEF names"),
    "inline cycle": ("<Inline url='scene.x3d'/>", "cyclic"),
    "prototype cycle": (
        prototype("A", instance("B")) + prototype("B", instance("A")) + instance("A"),
        "cyclic",
    ),
    "external cycle": (
        "<ExternProtoDeclare name='A' url='scene.x3d#A'/>" + instance("A"),
        "cyclic",
    ),
    "unknown prototype": (instance("A"), "not declared"),
    "doubling use": (f"<Group DEF='G0'>{BOX}</Group>" + doubling(uses), "limit"),
    "doubling prototypes": (
        prototype("P0", BOX)
        + doubling(lambda i: prototype(f"P{i}", 2 * instance(f"P{i - 1}")))
        + instance("P79"),
        "limit",
    ),
    "doubling unlike prototypes": (
        prototype("P0", BOX) + doubling(wrapping_twice) + instance("P79"),
        "limit",
    ),
    "huge grid": (shape("<ElevationGrid xDimension='99999' zDimension='99999'/>"), "limit"),
    "deep": ("<Group>" * 100_000 + "</Group>" * 100_000, "deep"),
    "infinite": ("<Transform scale='1e200 1e200 1e200'>" + BOX + "</Transform>", "too far"),
    "word": (shape("<Sphere radius='big'/>"), "line 2: <Sphere> has 'big' in 'radius'"),
    "decimal comma": (shape("<Box size='1,5 2 3'/>"), "4 numbers in 'size'"),
    "index": (
        shape("<IndexedFaceSet coordIndex='0 0 7'><Coordinate point='0 0 0'/></IndexedFaceSet>"),
        "point 7",
    ),
    "unclosed": ("<Group>", "line 2: the XML is not well-formed"),
    "unknown entity": ("<WorldInfo title='a&nbsp;b'/>", "&nbsp; is no character"),
    "zero": ("<WorldInfo title='a&#0;b'/>", "&#0; is no character"),
    "surrogate": ("<WorldInfo title='&#xD800;'/>", "&#xD800; is no character"),
    "repeated attribute": (shape("<Box size='1 1 1' size='2 2 2'/>"), "'size' twice"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_a_refusal_names_the_file_and_the_cause(tmp_path, case):
    body, cause = REFUSED[case]
    assert cause in refusal(write_scene(tmp_path / "scene.x3d", body))


def test_doubling_inlines_are_refused(tmp_path):
    scene = write_scene(tmp_path / "0.x3d", BOX)
    for level in range(1, 60):
        scene = write_scene(tmp_path / f"{level}.x3d", 2 * f"<Inline url='{scene.name}'/>")
    assert "limit" in refusal(scene)


def test_a_fault_in_an_inlined_file_names_both(tmp_path):
    write_scene(tmp_path / "parts/b.x3d", shape("<Sphere radius='x'/>"))
    scene = write_scene(tmp_path / "a.x3d", "<Inline url='parts/b.x3d'/>")
    assert "a.x3d: parts/b.x3d: line 2" in refusal(scene)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "not XML"),
        (b"<html/>", "not an X3D scene"),
        (b"<X3D><Scene/></X3D><X3D/>", "outside <X3D>"),
        (b"<X3D>\0</X3D>", "zero byte"),
        (b"<X3D a='\xe9'/>", "not text in UTF-8"),
        (b"<!DOCTYPE X3D [<!ENTITY a 'b'>]><X3D>&a;</X3D>", "entities"),
        (gzip.compress(b"<X3D><Scene/></X3D>")[:-9], "cut off"),
        (gzip.compress(b" " * 2**20) * 2000, "gzip expands past"),
    ],
    ids=range(8),
)
def test_what_is_no_scene_is_refused(tmp_path, content, cause):
    (tmp_path / "a.x3d").write_bytes(content)
    assert cause in refusal(tmp_path / "a.x3d")

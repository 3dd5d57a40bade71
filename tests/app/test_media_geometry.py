"""What `gemel media describe` measures.

Expected values are worked out by formula, or by moving sample points one step at a time as the X3D
standard words it. The program does neither: it multiplies matrices, and asks how far shapes reach.
"""

import itertools
import random
from math import cos, pi, prod, sin, sqrt

import pytest
from pytest import approx

from scenes import BOX, EXAMPLES, describe, moved, shape, write_scene

CUBE_POINTS = "0 0 0, 1 0 0, 1 1 0, 0 1 0, 0 0 1, 1 0 1, 1 1 1, 0 1 1"
CUBE_FACES = [[0, 3, 2, 1], [4, 5, 6, 7], [0, 1, 5, 4], [2, 3, 7, 6], [1, 2, 6, 5], [0, 4, 7, 3]]
CORNER = "<Coordinate point='0 0 0, 2 0 0, 0 3 0, 0 0 4'/>"
UNIT_CUBE = [0, 0, 0, 1, 1, 1]
USUAL = [-1, -1, -1, 1, 1, 1]


def spelt(numbers):
    return " ".join(map(str, numbers))


def faces(loops, points=CUBE_POINTS):
    index = " -1 ".join(map(spelt, loops))
    return f"<IndexedFaceSet coordIndex='{index}'><Coordinate point='{points}'/></IndexedFaceSet>"


def two_cubes(size, shift, is_second_reversed):
    corners = [map(float, corner.split()) for corner in CUBE_POINTS.split(",")]
    second = ", ".join(spelt(shift + size * n for n in corner) for corner in corners)
    step = -1 if is_second_reversed else 1
    loops = CUBE_FACES + [[i + 8 for i in face][::step] for face in CUBE_FACES]
    return faces(loops, f"{CUBE_POINTS}, {second}")


def corners_of(found):
    return found["bounds"]["min"] + found["bounds"]["max"]


@pytest.fixture
def measure(tmp_path):
    return lambda body, head="": describe(write_scene(tmp_path / "scene.x3d", body, head))


GEOMETRIES = [
    ("<Box/>", USUAL, 8),
    ("<Box size='1, 2e0, +.5' solid='false'/>", [-0.5, -1, -0.25, 0.5, 1, 0.25], 1),
    ("<Sphere/>", USUAL, 4 * pi / 3),
    ("<Cylinder/>", USUAL, 2 * pi),
    ("<Cone/>", USUAL, 2 * pi / 3),
    ("<Cylinder top='false'/>", USUAL, 0),
    ("<Cylinder side='false' bottom='false' height='6'/>", [-1, 3, -1, 1, 3, 1], 0),
    ("<Cone side='false' bottomRadius='2'/>", [-2, -1, -2, 2, -1, 2], 0),
    (faces(CUBE_FACES, CUBE_POINTS + ", 9 9 9"), UNIT_CUBE, 1),
    (faces(CUBE_FACES[1:]), UNIT_CUBE, 0),
    (faces([CUBE_FACES[0][::-1], *CUBE_FACES[1:]]), UNIT_CUBE, 1),
    (faces([*CUBE_FACES, [0, 1, 8]], CUBE_POINTS + ", 0 -1 0"), [0, -1, 0, 1, 1, 1], 1),
    (two_cubes(0.5, 0.25, True), UNIT_CUBE, 1 - 0.5**3),
    (two_cubes(2, 5, True), [0, 0, 0, 7, 7, 7], 9),
    (
        f"<IndexedTriangleSet index='0 2 1 0 1 3 0 3 2 1 2 3'>{CORNER}</IndexedTriangleSet>",
        [0, 0, 0, 2, 3, 4],
        4,
    ),
    (
        f"<IndexedTriangleStripSet index='0 1 2 3 0 1 -1'>{CORNER}</IndexedTriangleStripSet>",
        [0, 0, 0, 2, 3, 4],
        4,
    ),
    (
        f"<IndexedTriangleFanSet index='0 1 2 3 1 -1 1 3 2'>{CORNER}</IndexedTriangleFanSet>",
        [0, 0, 0, 2, 3, 4],
        4,
    ),
    (
        f"<IndexedQuadSet index='{spelt(itertools.chain(*CUBE_FACES))}'>"
        f"<Coordinate point='{CUBE_POINTS}'/></IndexedQuadSet>",
        UNIT_CUBE,
        1,
    ),
    (f"<TriangleSet>{CORNER}</TriangleSet>", [0, 0, 0, 2, 3, 0], 0),
    (f"<TriangleStripSet stripCount='3'>{CORNER}</TriangleStripSet>", [0, 0, 0, 2, 3, 0], 0),
    (f"<LineSet vertexCount='2'>{CORNER}</LineSet>", [0, 0, 0, 2, 0, 0], 0),
    (f"<IndexedLineSet coordIndex='2 3'>{CORNER}</IndexedLineSet>", [0, 0, 0, 0, 3, 4], 0),
    (f"<PointSet>{CORNER}</PointSet>", [0, 0, 0, 2, 3, 4], 0),
    ("<Extrusion/>", [-1, 0, -1, 1, 1, 1], 4),
    ("<Extrusion endCap='false'/>", [-1, 0, -1, 1, 1, 1], 0),
    ("<Extrusion spine='0 0 0, 0 3 0' scale='2 1, 0 0'/>", [-2, 0, -1, 2, 3, 1], 8),
    ("<Extrusion spine='0 0 0, 5 0 0' scale='2 3'/>", [0, -2, -3, 5, 2, 3], 120),
    (
        f"<Extrusion orientation='0 1 0 {pi / 4}'/>",
        [-sqrt(2), 0, -sqrt(2), sqrt(2), 1, sqrt(2)],
        4,
    ),
    # A square frame. At each corner the section lies along the diagonal, so the wall is 2/sqrt(2).
    (
        "<Extrusion spine='5 0 5, 5 0 -5, -5 0 -5, -5 0 5, 5 0 5'"
        " beginCap='false' endCap='false'/>",
        [-5 - sqrt(0.5), -1, -5 - sqrt(0.5), 5 + sqrt(0.5), 1, 5 + sqrt(0.5)],
        2 * ((10 + sqrt(2)) ** 2 - (10 - sqrt(2)) ** 2),
    ),
    (
        "<ElevationGrid xDimension='3' zDimension='2' xSpacing='2' height='0 1 5 -1 0 0'/>",
        [0, -1, 0, 4, 5, 1],
        0,
    ),
    (
        "<ElevationGrid xDimension='4001' zDimension='3001' xSpacing='2'/>",
        [0, 0, 0, 8000, 0, 3000],
        0,
    ),
    ("<Arc2D/>", [0, 0, 0, 1, 1, 0], 0),
    ("<Arc2D startAngle='5' endAngle='1'/>", [cos(5), sin(5), 0, 1, sin(1), 0], 0),
    ("<ArcClose2D startAngle='1' endAngle='2'/>", [cos(2), 0, 0, cos(1), 1, 0], 0),
    (
        "<ArcClose2D startAngle='1' endAngle='2' closureType='CHORD'/>",
        [cos(2), sin(1), 0, cos(1), 1, 0],
        0,
    ),
    ("<Circle2D radius='2'/>", [-2, -2, 0, 2, 2, 0], 0),
    ("<Disk2D innerRadius='0.5'/>", [-1, -1, 0, 1, 1, 0], 0),
    ("<Rectangle2D size='4 6'/>", [-2, -3, 0, 2, 3, 0], 0),
    ("<Polyline2D lineSegments='1 2, 3 -4'/>", [1, -4, 0, 3, 2, 0], 0),
    ("""<Text string='"ab" "cdé"'/>""", [0, -1, 0, 1.8, 1, 0], 0),
    (
        """<Text string='a' length='8'><FontStyle size='2' justify='"MIDDLE" "MIDDLE"'/></Text>""",
        [-4, -1, 0, 4, 1, 0],
        0,
    ),
]


@pytest.mark.parametrize(("geometry", "corners", "volume"), GEOMETRIES, ids=range(len(GEOMETRIES)))
def test_each_geometry(measure, geometry, corners, volume):
    found = measure(shape(geometry))
    assert found["shapes"] == {geometry[1:].replace("/", " ").replace(">", " ").split()[0]: 1}
    assert corners_of(found) == approx(corners, abs=1e-9)
    assert found["volume"] == approx(volume, abs=1e-9)


def turned(point, rotation, sign=1):
    """By Rodrigues' formula."""
    *axis, angle = rotation
    x, y, z = (n / sqrt(sum(m * m for m in axis)) for n in axis)
    cross = [y * point[2] - z * point[1], z * point[0] - x * point[2], x * point[1] - y * point[0]]
    along = (x * point[0] + y * point[1] + z * point[2]) * (1 - cos(angle))
    parts = zip(point, cross, (x, y, z), strict=True)
    return [p * cos(angle) + c * sin(sign * angle) + k * along for p, c, k in parts]


def transformed(point, fields):
    point = [p - c for p, c in zip(point, fields["center"], strict=True)]
    point = turned(point, fields["scaleOrientation"], -1)
    point = [p * s for p, s in zip(point, fields["scale"], strict=True)]
    point = turned(turned(point, fields["scaleOrientation"]), fields["rotation"])
    return list(map(sum, zip(point, fields["center"], fields["translation"], strict=True)))


def ring(radius, y, count=200):
    angles = (2 * pi * i / count for i in range(count))
    return [(radius * cos(angle), y, radius * sin(angle)) for angle in angles]


def cloud(draw):
    points = [[draw.gauss(0, 1) for _ in range(3)] for _ in range(500)]
    return (
        f"<PointSet><Coordinate point='{spelt(itertools.chain(*points))}'/></PointSet>",
        points,
        0,
    )


SAMPLED = [
    lambda _: ("<Box size='2 4 6'/>", list(itertools.product([-1, 1], [-2, 2], [-3, 3])), 48),
    lambda _: ("<Cylinder height='6'/>", ring(1, 3) + ring(1, -3), 6 * pi),
    lambda _: ("<Cone bottomRadius='2'/>", [(0, 1, 0), *ring(2, -1)], 8 * pi / 3),
    lambda _: (
        "<Sphere/>",
        [p for i in range(51) for p in ring(sin(pi * i / 50), cos(pi * i / 50), 100)],
        4 * pi / 3,
    ),
    cloud,
]


@pytest.mark.parametrize("seed", range(20))
def test_bounds_are_tight_under_any_transforms(measure, seed):
    draw = random.Random(seed)
    geometry, points, volume = SAMPLED[seed % len(SAMPLED)](draw)
    body = f"<Group DEF='Level0'>{shape(geometry)}</Group>"
    for level in range(2):
        sizes = {"translation": 3, "center": 3, "scale": 3, "rotation": 4, "scaleOrientation": 4}
        fields = {name: [draw.uniform(-2, 2) for _ in range(n)] for name, n in sizes.items()}
        attributes = " ".join(f"{name}='{spelt(value)}'" for name, value in fields.items())
        # Each level holds the one below twice: as it is, and transformed.
        copy = f"<Transform {attributes}><Group USE='Level{level}'/></Transform>"
        body = f"<Group DEF='Level{level + 1}'>{body}{copy}</Group>"
        points = points + [transformed(point, fields) for point in points]
        volume *= 1 + abs(prod(fields["scale"]))

    found = measure(body)
    axes = list(zip(*points, strict=True))
    assert corners_of(found) == approx([*map(min, axes), *map(max, axes)], abs=0.005)
    assert found["volume"] == approx(volume)
    assert list(found["shapes"].values()) == [4]


FAR = moved("10 0 0")
METADATA = "<MetadataString name='note'/>"
GROUPS = [
    (f"<Switch>{FAR}</Switch>{BOX}", 1, 1),
    (f"<Switch whichChoice='1'>{METADATA}{BOX}{FAR}</Switch>", 1, 11),
    (f"<Switch whichChoice='2'>{FAR}{FAR}</Switch>{BOX}", 1, 1),
    (f"<Switch><Group DEF='Spare'>{FAR}</Group></Switch><Group USE='Spare'/>", 1, 11),
    (f"<LOD range='5'>{BOX}{FAR}</LOD>", 1, 1),
    (f"<Collision><Group containerField='proxy'>{FAR}</Group>{BOX}</Collision>", 1, 1),
    (f"<Billboard><Anchor><StaticGroup>{FAR}</StaticGroup></Anchor></Billboard>", 1, 11),
    (f"<Group visible='false'>{FAR}</Group>{BOX}", 1, 1),
    (f"<CADLayer visible='false true'>{FAR}{BOX}</CADLayer>", 1, 1),
    (
        "<CADAssembly><CADPart translation='4 0 0'><CADFace>"
        "<Shape containerField='shape'><Box/></Shape></CADFace></CADPart></CADAssembly>",
        1,
        5,
    ),
    (
        "<HAnimHumanoid translation='1 0 0'>"
        "<HAnimJoint DEF='Hip' translation='2 0 0' containerField='skeleton'>"
        f"<HAnimSegment><HAnimSite translation='4 0 0'>{BOX}</HAnimSite></HAnimSegment>"
        "</HAnimJoint><HAnimJoint USE='Hip' containerField='joints'/></HAnimHumanoid>",
        1,
        8,
    ),
    (
        f"<Group DEF='A'>{FAR}</Group><Group DEF='A'>{BOX}</Group>"
        + moved("20 0 0", "<Group USE='A'/>"),
        3,
        21,
    ),
    (
        f"<Group DEF='Own'>{BOX}<Script><field name='parent' type='SFNode'>"
        "<Group USE='Own'/></field></Script></Group>",
        1,
        1,
    ),
]


@pytest.mark.parametrize(("body", "boxes", "right_edge"), GROUPS, ids=range(len(GROUPS)))
def test_groups_draw_what_the_standard_says(measure, body, boxes, right_edge):
    found = measure(body)
    assert (found["shapes"], found["volume"]) == ({"Box": boxes}, 8 * boxes)
    assert found["bounds"]["max"][0] == right_edge


NESTED_PROTOTYPES = """
<ProtoDeclare name='Block'>
  <ProtoInterface>
    <field name='size' type='SFVec3f' value='1 1 1'/>
    <field name='extra' type='MFNode'><Shape><Cone/></Shape></field>
  </ProtoInterface>
  <ProtoBody>
    <Group>
      <Shape DEF='Part'><Box><IS><connect nodeField='size' protoField='size'/></IS></Box></Shape>
      <Group><IS><connect nodeField='children' protoField='extra'/></IS></Group>
    </Group>
    <Shape><Cylinder/></Shape>
  </ProtoBody>
</ProtoDeclare>
<ProtoDeclare name='Raised'>
  <ProtoInterface><field name='bulk' type='SFVec3f' value='2 2 2'/></ProtoInterface>
  <ProtoBody>
    <Transform translation='0 10 0'>
      <ProtoInstance name='Block'>
        <IS><connect nodeField='size' protoField='bulk'/></IS><fieldValue name='extra'/>
      </ProtoInstance>
    </Transform>
  </ProtoBody>
</ProtoDeclare>"""


def test_prototypes_pass_fields_down_and_keep_their_names_to_themselves(measure):
    found = measure(f"""{NESTED_PROTOTYPES}
        <Shape DEF='Part'><Sphere/></Shape>
        <ProtoInstance name='Block'/>
        <ProtoInstance name='Raised'/>
        <ProtoInstance name='Raised'><fieldValue name='bulk' value='3 4 5'/></ProtoInstance>
        <Shape USE='Part'/>""")
    assert found["shapes"] == {"Box": 3, "Cone": 1, "Sphere": 2}
    assert found["volume"] == approx(1 + 8 + 60 + 2 * pi / 3 + 8 * pi / 3)
    assert found["bounds"]["max"] == [1.5, 12, 2.5]


def test_each_file_keeps_its_own_units(measure, tmp_path):
    tenths = "<unit category='length' name='dm' conversionFactor='0.1'/>"
    write_scene(tmp_path / "lib/blocks.x3d", NESTED_PROTOTYPES, tenths)
    found = measure(
        """<ExternProtoDeclare name='Other' url='"gone.x3d" "lib/blocks.x3d#Raised"'/>
        <Transform rotation='0 0 1 -90'><ProtoInstance name='Other'>
          <fieldValue name='bulk' value='2 2 2'/></ProtoInstance></Transform>""",
        f"<unit category='angle' name='degree' conversionFactor='{pi / 180}'/>",
    )
    assert corners_of(found) == approx([0, -1, -1, 2, 1, 1], abs=1e-9)


def test_the_hut_counts_its_inlined_tree_twice():
    found = describe(EXAMPLES / "hut.x3d")
    assert list(found) == ["shapes", "bounds", "volume", "colours"]
    assert found["shapes"] == {"Box": 2, "Cone": 1, "Cylinder": 1, "Sphere": 2}
    assert corners_of(found) == [-6, 0, -3, 6, 4, 3]
    assert found["volume"] == approx(8 * pi + 6 * pi + 2 * (0.5 + 4 * pi / 3))


def test_each_instance_shares_one_vote_among_its_colours(measure):
    painted = (
        "<IndexedFaceSet coordIndex='0 1 2 -1 0 1 3' colorPerVertex='false' colorIndex='2 0'>"
        f"{CORNER}<Color color='1 0 0, 1 1 0, 0 0 1'/></IndexedFaceSet>"
    )
    found = measure(f"""
        <Shape><Appearance><Material DEF='Red' diffuseColor='1 0 0'/></Appearance><Box/></Shape>
        <Shape><Appearance><Material USE='Red'/></Appearance><Cone/></Shape>
        <Shape><Appearance><Material/></Appearance><Box/></Shape>
        {shape(painted, "0 1 0")}{BOX}""")
    shares = {colour["colour"]: colour["share"] for colour in found["colours"]}
    assert shares == {"#ff0000": 0.5, "#cccccc": 0.2, "#ffffff": 0.2, "#0000ff": 0.1}
    assert found["colours"][0]["rgb"] == [255, 0, 0]


@pytest.mark.parametrize(
    ("kind", "fields"),
    [("IndexedFaceSet", "coordIndex='0 0 0 -1' colorPerVertex='false'"), ("PointSet", "")],
)
def test_colours_that_are_left_over_are_not_seen(measure, kind, fields):
    lists = "<Coordinate point='0 0 0'/><Color color='0 1 0, 0 0 1'/>"
    found = measure(shape(f"<{kind} {fields}>{lists}</{kind}>"))
    assert [colour["colour"] for colour in found["colours"]] == ["#00ff00"]


def test_an_empty_scene_has_no_bounds(measure):
    assert measure("") == {
        "shapes": {},
        "bounds": {"min": None, "max": None},
        "volume": 0,
        "colours": [],
    }


def test_a_million_instances_of_a_large_mesh(measure):
    section = spelt(n for x, _, z in ring(1, 0, 5000) + [(1, 0, 0)] for n in (x, z))
    body = f"<Group DEF='Level0'>{shape(f'<Extrusion crossSection={section!r}/>')}</Group>"
    for level in range(6):
        below = f"<Group USE='Level{level}'/>"
        copies = "".join(moved(f"0 {i * 10**level} 0", below) for i in range(1, 10))
        body = f"<Group DEF='Level{level + 1}'>{body}{copies}</Group>"
    found = measure(body)
    assert found["shapes"] == {"Extrusion": 10**6}
    assert corners_of(found) == approx([-1, 0, -1, 1, 10**6, 1])
    assert found["volume"] == approx(10**6 * 2500 * sin(2 * pi / 5000))

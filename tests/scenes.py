"""Writes X3D for the tests of `gemel media`, and has it described."""

import json
from pathlib import Path
from typing import Any

from gemel_server import ROOT, run_gemel

EXAMPLES = ROOT / "examples/media"
BOX = "<Shape><Box/></Shape>"


def write_scene(path: Path, body: str, head: str = "") -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"<X3D version='3.3'><head>{head}</head>\n<Scene>{body}</Scene></X3D>")
    return path


def shape(geometry: str, colour: str | None = None) -> str:
    look = f"<Appearance><Material diffuseColor='{colour}'/></Appearance>" if colour else ""
    return f"<Shape>{look}{geometry}</Shape>"


def moved(translation: str, body: str = BOX) -> str:
    return f"<Transform translation='{translation}'>{body}</Transform>"


def describe(path: Path) -> Any:
    result = run_gemel("media", "describe", "--json", path)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)

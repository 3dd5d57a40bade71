"""Draws the docs' bar charts as SVG."""

from dataclasses import dataclass
from xml.sax.saxutils import escape

WIDTH = 760
MARGIN = 16
BARS_LEFT = 200
LONGEST_BAR = 430
BAR_PITCH = 17
BAR_HEIGHT = 13
GROUP_GAP = 14
# Wide enough for any of the usual fonts.
LETTER_WIDTH = 7
# Okabe and Ito's, which colour-blind readers can tell apart. The last is for a baseline.
COLOURS = ["#0072b2", "#e69f00", "#d55e00", "#999999"]


@dataclass
class Group:
    title: str
    unit: str
    # One for each series.
    values: list[float]
    labels: list[str]


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{escape(words)}</text>'


def bar(x: float, y: float, width: float, colour: str) -> str:
    return f'<rect x="{x}" y="{y}" width="{width:.1f}" height="{BAR_HEIGHT}" fill="{colour}"/>'


def bar_chart(title: str, series: list[str], groups: list[Group]) -> str:
    """Each group has its own scale, from zero to its largest value."""
    colours = [*COLOURS[: len(series) - 1], COLOURS[-1]]
    baseline = BAR_HEIGHT - 2
    parts = [text(MARGIN, 2 * BAR_HEIGHT, title, 'font-size="15" font-weight="bold"')]
    x, y = MARGIN, 3 * BAR_HEIGHT
    for name, colour in zip(series, colours, strict=True):
        parts += [bar(x, y, BAR_HEIGHT, colour), text(x + BAR_PITCH + 2, y + baseline, name)]
        x += 2 * BAR_PITCH + LETTER_WIDTH * len(name)
    y += BAR_PITCH

    for group in groups:
        y += GROUP_GAP
        parts.append(text(MARGIN, y + baseline, group.title, 'font-weight="bold"'))
        parts.append(text(MARGIN, y + baseline + BAR_PITCH, group.unit, 'fill="#555"'))
        for value, label, colour in zip(group.values, group.labels, colours, strict=True):
            width = max(1, LONGEST_BAR * value / max(group.values))
            parts.append(bar(BARS_LEFT, y, width, colour))
            parts.append(text(BARS_LEFT + width + 6, y + baseline, label))
            y += BAR_PITCH

    head = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{y + MARGIN}"'
        ' font-family="sans-serif" font-size="12" role="img">'
    )
    backdrop = '<rect width="100%" height="100%" fill="#fff"/>'
    return "\n".join([head, f"<title>{escape(title)}</title>", backdrop, *parts, "</svg>\n"])

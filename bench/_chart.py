"""Bar charts in a grid, as SVG."""

from dataclasses import dataclass
from html import escape

COLUMNS = 2
MARGIN, LABEL_WIDTH, BAR_WIDTH, VALUE_WIDTH = 20, 180, 190, 80
HEADING_HEIGHT, ROW_HEIGHT, BAR_HEIGHT = 30, 24, 14
INK, FAINT_INK, OUR_BAR, OTHER_BAR = "#1f2933", "#616e7c", "#1d63c7", "#b4bcc6"


@dataclass(frozen=True)
class Panel:
    title: str
    more_is_better: bool
    decimals: int
    values: list[float]


def draw(labels, panels, *, highlighted):
    """Each panel has a bar for each label, from zero. The first `highlighted` bars stand out."""
    panel_width = LABEL_WIDTH + BAR_WIDTH + VALUE_WIDTH
    panel_height = HEADING_HEIGHT + ROW_HEIGHT * len(labels) + MARGIN
    width, height = 2 * MARGIN + COLUMNS * panel_width, MARGIN + -(-len(panels) // COLUMNS) * panel_height
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" '
        f'role="img" font-family="system-ui, sans-serif" font-size="12" fill="{INK}">',
        f"<title>{escape('; '.join(panel.title for panel in panels))}</title>",
        f'<rect width="{width}" height="{height}" rx="8" fill="#fff"/>',
    ]
    for number, panel in enumerate(panels):
        row, column = divmod(number, COLUMNS)
        lines.append(f'<g transform="translate({MARGIN + column * panel_width} {MARGIN + row * panel_height})">')
        lines += [*_bars(labels, panel, highlighted), "</g>"]
    return "\n".join([*lines, "</svg>\n"])


def _bars(labels, panel, highlighted):
    yield (
        f'<text y="14"><tspan font-size="14" font-weight="600">{escape(panel.title)}</tspan>'
        f'<tspan dx="8" fill="{FAINT_INK}">{"more" if panel.more_is_better else "less"} is better</tspan></text>'
    )
    for row, (label, value) in enumerate(zip(labels, panel.values, strict=True)):
        top, length = HEADING_HEIGHT + row * ROW_HEIGHT, max(1, BAR_WIDTH * value / max(panel.values))
        colour, weight = (OUR_BAR, 600) if row < highlighted else (OTHER_BAR, 400)
        text = f'<text y="{top + BAR_HEIGHT - 3}" font-weight="{weight}"'
        yield f"{text}>{escape(label)}</text>"
        yield f'<rect x="{LABEL_WIDTH}" y="{top}" width="{length:.1f}" height="{BAR_HEIGHT}" rx="2" fill="{colour}"/>'
        yield f'{text} x="{LABEL_WIDTH + length + 6:.1f}">{value:.{panel.decimals}f}</text>'

"""A graph as SVG for a notebook, which then needs no script and no network."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from html import escape
from typing import Any, Optional

from ._model import Edge, Node

MAX_COLUMNS = 1_500
ROW, LETTER, GAP, LANE = 20, 7.3, 90, 5
COLOURS = {"source": "#d7f0dc", "transform": "#dbe8fb", "target": "#fde5cc"}
COPY, COMPUTED, ROWS_ONLY = 'stroke="#8a93a0"', 'stroke="#2f6fde"', 'stroke="#8a93a0" stroke-dasharray="4"'

# A table and one of its columns, or its heading.
Spot = tuple[str, Optional[str]]


def _levels(nodes: Sequence[Node], links: set[tuple[str, str]]) -> dict[str, int]:
    """Each table is to the right of all that it reads. A cycle is cut at its first table."""
    sources: dict[str, set[str]] = {node.id: set() for node in nodes}
    for source, target in links:
        sources[target] |= {source} - {target}
    levels: dict[str, int] = {}
    while sources:
        ready = [table for table, own in sources.items() if own <= levels.keys()] or [next(iter(sources))]
        levels.update(
            {table: 1 + max((levels.get(own, -1) for own in sources.pop(table)), default=-1) for table in ready}
        )
    return levels


def _bend(x: float, from_y: float, to_y: float) -> str:
    """Across the gap that starts at `x`."""
    return f"C{x + GAP / 2:.0f} {from_y} {x + GAP / 2:.0f} {to_y} {x + GAP:.0f} {to_y}"


def _text(x: float, y: float, text: str, weight: str = "normal") -> str:
    shown = "".join(letter if letter.isprintable() else "\ufffd" for letter in text)
    return f'<text x="{x + 8:.0f}" y="{y + 14}" font-weight="{weight}">{escape(shown)}</text>'


def svg(nodes: Sequence[Node], edges: Sequence[Edge], jobs: Sequence[Mapping[str, Any]]) -> str | None:
    """There is none of a graph that is too large to read; `select` gives a part."""
    if not nodes or sum(1 + len(node.columns) for node in nodes) > MAX_COLUMNS:
        return None
    with_edges = {(edge.source, edge.target) for edge in edges}
    of_jobs = {(source, target) for job in jobs for source in job["inputs"] for target in job["outputs"]}
    levels = _levels(nodes, with_edges | of_jobs)
    links: list[tuple[Spot, Spot, str]] = [
        (
            (own.source, own.source_column),
            (own.target, own.target_column),
            COPY if own.transformation == "identity" else COMPUTED,
        )
        for own in edges
    ]
    links += [((one, None), (other, None), ROWS_ONLY) for one, other in sorted(of_jobs - with_edges) if one != other]
    # A link that passed behind a card would seem to start there, so it takes a lane above them all.
    far = dict.fromkeys(source for source, target, _ in links if levels[target[0]] - levels[source[0]] != 1)
    lanes = {source: 10 + LANE * number for number, source in enumerate(far)}
    cards, x, height = [], 10.0, 0
    # The left, the right and the middle of each column's row, and of a table's own under None.
    rows: dict[Spot, tuple[float, float, float]] = {}
    for level in sorted(set(levels.values())):
        own = [node for node in nodes if levels[node.id] == level]
        width, y = (
            16 + LETTER * max(len(text) for node in own for text in [node.id, *node.columns]),
            10 + LANE * len(lanes),
        )
        for node in own:
            box = f'x="{x:.0f}" y="{y}" width="{width:.0f}" rx="4" stroke="#8a93a0"'
            cards.append(f'<rect {box} height="{ROW * (1 + len(node.columns))}" fill="white"/>')
            cards.append(f'<rect {box} height="{ROW}" fill="{COLOURS.get(node.type, "#eee")}"/>')
            for column in [None, *node.columns]:
                cards.append(_text(x, y, node.id, "bold") if column is None else _text(x, y, column))
                rows[node.id, column], y = (x, x + width, y + ROW / 2), y + ROW
            y += ROW
        x, height = x + width + GAP, max(height, y)

    def path(source: Spot, target: Spot, style: str) -> str:
        (_, start, start_y), (end, _, end_y) = rows[source], rows[target]
        if levels[target[0]] - levels[source[0]] == 1:
            way = _bend(start, start_y, end_y)
        else:
            lane = lanes[source]
            way = f"{_bend(start, start_y, lane)} H{end - GAP:.0f} {_bend(end - GAP, lane, end_y)}"
        return f'<path d="M{start:.0f} {start_y} {way}" fill="none" {style}/>'

    curves = [path(*link) for link in links]
    size = f'width="{x:.0f}" height="{height}" viewBox="0 0 {x:.0f} {height}"'
    font = 'font-family="monospace" font-size="12" fill="#1c2430"'
    return f'<svg xmlns="http://www.w3.org/2000/svg" {size} {font}>{"".join(curves + cards)}</svg>'

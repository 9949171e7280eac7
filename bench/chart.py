"""Draws the JSON of run.py as an SVG chart: a panel for each case, a bar for each engine."""

import argparse
import json
import statistics
from collections import defaultdict
from html import escape
from pathlib import Path

from peers import Report

PANELS_ACROSS, PANEL_WIDTH, LABEL_WIDTH, BAR_WIDTH, LINE = 2, 420, 165, 190, 17
OWN_COLOUR, PEER_COLOUR = "#1769aa", "#b0b7bf"


def right_results(results: list[Report]) -> dict[str, list[Report]]:
    by_case = defaultdict(list)
    for result in results:
        if result["status"] == "ok":
            by_case[result["case"]].append(result)
    return by_case


def summary(results: list[Report]) -> list[str]:
    """Ocellus's speed over each peer's on the same API and at the same precision."""
    ratios = defaultdict(list)
    for case, rows in right_results(results).items():
        own = {(x["device"], x["precision"]): x for x in rows if x["engine"] == "ocellus"}
        for peer in (x for x in rows if x["engine"] != "ocellus"):
            if match := own.get((peer["device"], peer["precision"])):
                title = f"{peer['device']} in {peer['precision']} against {peer['engine']}"
                ratios[title].append((peer["median_ms"] / match["median_ms"], case))
    return [
        f"{title}: {statistics.geometric_mean(ratio for ratio, _ in pairs):.2f}x as fast over "
        f"{len(pairs)} cases (geometric mean); least {min(pairs)[0]:.2f}x, on {min(pairs)[1]}"
        for title, pairs in ratios.items()
    ]


def text(x: float, y: float, content: str, attributes: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}"{attributes}>{escape(content)}</text>'


def panel(case: str, rows: list[Report], left: int, top: int) -> list[str]:
    slowest = max(row["median_ms"] for row in rows)
    parts = [text(left, top, case, ' font-weight="bold"')]
    for line, row in enumerate(sorted(rows, key=lambda row: row["precision"], reverse=True), 1):
        x, y = left + LABEL_WIDTH, top + line * LINE
        width = max(BAR_WIDTH * row["median_ms"] / slowest, 1)
        colour = OWN_COLOUR if row["engine"] == "ocellus" else PEER_COLOUR
        parts += [
            text(left, y, f"{row['engine']} {row['device']} {row['precision']}"),
            f'<rect x="{x}" y="{y - 11}" width="{width:.0f}" height="13" fill="{colour}"/>',
            text(x + width + 5, y, f"{row['median_ms']:.2f}"),
        ]
    return parts


def draw(results: list[Report]) -> str:
    cases = list(right_results(results).items())
    parts = [text(LINE, LINE, "Median milliseconds. Shorter is faster; each panel has its scale.")]
    top = 3 * LINE
    for start in range(0, len(cases), PANELS_ACROSS):
        across = cases[start : start + PANELS_ACROSS]
        for column, (case, rows) in enumerate(across):
            parts += panel(case, rows, LINE + column * PANEL_WIDTH, top)
        top += (2 + max(len(rows) for _, rows in across)) * LINE
    size = f'width="{PANELS_ACROSS * PANEL_WIDTH + LINE}" height="{top - LINE}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif"'
    background = f'<rect {size} fill="white"/>'
    return "\n".join([f'{opening} font-size="12">', background, *parts, "</svg>\n"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("json", type=Path)
    parser.add_argument("svg", type=Path)
    arguments = parser.parse_args()
    arguments.svg.write_text(draw(json.loads(arguments.json.read_text())["results"]))


if __name__ == "__main__":
    main()

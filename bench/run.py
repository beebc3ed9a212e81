#!/usr/bin/env python3
"""Measure Weft beside its peers. Exits 1 if a topic could not run; a missed target is only marked."""
import argparse
import dataclasses
import importlib
import json
import sys
import tempfile
import traceback
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parent / "tests/support"))
from harness import Bench, Row  # noqa: E402

TOPICS = sorted(path.stem for path in HERE.glob("*.py") if "\ndef rows(" in path.read_text())
HEADINGS = ["Topic", "What", "Weft", "Peer", "Ratio", "Target", ""]
Results = list[tuple[str, Row]]


def figure(value: float, unit: str = "") -> str:
    return f"{value:,.0f} {unit}".strip() if abs(value) >= 100 else f"{value:.3g} {unit}".strip()


def cells(topic: str, row: Row) -> list[str]:
    if row.target is None:
        target = ""
    elif row.peer is None:
        target = f"{'>=' if row.more_is_better else '<='} {figure(row.target, row.unit)}"
    else:
        target = f"{figure(row.target)}x"
    return [topic, row.what, figure(row.weft, row.unit),
            "" if row.peer is None else f"{figure(row.peer, row.unit)} ({row.peer_name})",
            "" if row.ratio is None else f"{figure(row.ratio)}x", target,
            {None: "", True: "met", False: "MISSED"}[row.met]]


def as_text(results: Results) -> str:
    table = [HEADINGS] + [cells(*result) for result in results]
    widths = [max(map(len, column)) for column in zip(*table)]
    return "\n".join("  ".join(cell.ljust(width) for cell, width in zip(line, widths)).rstrip() for line in table)


def as_markdown(results: Results) -> str:
    table = [HEADINGS, ["---"] * len(HEADINGS)] + [cells(*result) for result in results]
    return "\n".join("| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |" for line in table)


def as_json(results: Results) -> str:
    return json.dumps([{"topic": topic, **dataclasses.asdict(row), "ratio": row.ratio, "met": row.met}
                       for topic, row in results], indent=1)


def measure(topic: str, bench: Bench, results: Results) -> bool:
    try:
        for row in importlib.import_module(topic).rows(bench):
            print("  ".join(cells(topic, row)), file=sys.stderr, flush=True)
            results.append((topic, row))
    except Exception:  # the other topics still run
        traceback.print_exc()
        return False
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, epilog="topics: " + ", ".join(TOPICS))
    parser.add_argument("words", nargs="*", metavar="TOPIC|FILE", help="topics (default: all), and real topologies")
    parser.add_argument("--quick", action="store_true", help="small inputs only")
    parser.add_argument("--markdown", type=Path, metavar="FILE", help="write the table here too")
    parser.add_argument("--json", type=Path, metavar="FILE", help="write the figures here too")
    options = parser.parse_intermixed_args()
    fabrics = [Path(word).resolve() for word in options.words if word not in TOPICS]
    for path in fabrics:
        if not path.is_file():
            parser.error(f"{path.name} is neither a file nor one of {', '.join(TOPICS)}")
    results: Results = []
    with tempfile.TemporaryDirectory(prefix="weft-bench-") as scratch:
        bench = Bench(Path(scratch), fabrics, options.quick)
        failed = [topic for topic in [word for word in options.words if word in TOPICS] or TOPICS
                  if not measure(topic, bench, results)]
    print(as_text(results))
    for path, render in ((options.markdown, as_markdown), (options.json, as_json)):
        if path:
            path.write_text(render(results) + "\n")
    if failed:
        print("could not run:", ", ".join(failed), file=sys.stderr)
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())

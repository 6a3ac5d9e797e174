"""Reads the data of an HTML page, and unpacks its timeline. It shares no code with the page's own scripts."""

import json
import re
from dataclasses import dataclass

from support.cli import run

GOING_ON = "()*+,-./0123456789:;=>?@ABCDEFGH"
ENDING = "]^_`abcdefghijklmnopqrstuvwxyz{|"


@dataclass
class Bar:
    rank: int
    track: str
    row: tuple
    start: int
    end: int
    shape: str = ""
    name: str = ""
    op: str = ""
    shapes: str = ""
    launch: str = ""
    phase: str = ""
    module: str = ""
    source: str = ""
    lights: frozenset = frozenset()
    is_aside: bool = False
    count: int = 1
    busy: int = 0
    lead: int | None = None


def page_data(path):
    return json.loads(re.search(r'id="data"[^>]*>(.*?)</script>', path.read_text(), re.S)[1])


def timeline_of(tmp_path, *args):
    run("report", *args, "-o", tmp_path / "report.html")
    return page_data(tmp_path / "report.html")["timeline"]


def numbers(packed):
    number = shift = 0
    for letter in packed:
        if letter in GOING_ON:
            number, shift = number | GOING_ON.index(letter) << shift, shift + 5
        else:
            yield number | ENDING.index(letter) << shift
            number = shift = 0


def signed(number):
    return ~(number >> 1) if number & 1 else number >> 1


def describe(bar, timeline, left):
    names, (shape, _, name, op, shapes, _, launch, _) = timeline["names"], timeline["subjects"][next(left)]
    bar.shape, bar.name, bar.op, bar.shapes, bar.launch = shape, *(names[at] for at in (name, op, shapes, launch))
    bar.phase, bar.module, bar.source, _ = (names[at] for at in timeline["owners"][next(left)])
    flags = next(left)
    bar.lights = frozenset(timeline["lights"][at]["title"] for at in timeline["light_sets"][flags >> 2])
    bar.is_aside, bar.busy = bool(flags & 2), bar.end - bar.start
    if flags & 1:
        bar.count, bar.busy = next(left), next(left)
    elif bar.launch:
        bar.lead = signed(next(left))


def bars(timeline, step=None, track=None):
    """Those of a step, by default the typical one, and perhaps only of one type of track."""
    found = []
    for part in (step or timeline["steps"][0])["parts"]:
        for place, each in enumerate(part["tracks"]):
            for depth, packed in enumerate(each["rows"] if track in (None, each["type"]) else []):
                left, end = numbers(packed), 0
                for gap in left:
                    start = end + signed(gap)
                    end = start + next(left)
                    found.append(Bar(part["rank"], each["type"], (place, depth), start, end))
                    if each["type"] not in ("path", "transfers"):
                        describe(found[-1], timeline, left)
    return found

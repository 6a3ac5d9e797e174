"""The perfetto and xlsx exports, read by Perfetto's own protobuf classes and by openpyxl."""

from collections import Counter, defaultdict
from types import SimpleNamespace

import openpyxl
import pytest
from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import Trace, TracePacket, TrackEvent

from support.cli import EXAMPLE, layers, rows, select, totals
from support.exports import HOSTILE, SOURCES, export, hostile, source, training, two_ranks
from support.random_trace import random_trace


class Timeline:
    """Plays the packets, and requires that all is defined before use and that each track's slices nest."""

    def __init__(self, folder, *args):
        message = Trace.FromString(export("perfetto", folder, *args).read_bytes())
        size = message.ByteSize()
        message.DiscardUnknownFields()
        assert message.ByteSize() == size
        assert message.packet[0].sequence_flags & TracePacket.SEQ_INCREMENTAL_STATE_CLEARED
        self.paths, self.counter_tracks, self.slices, self.counters = {}, set(), [], defaultdict(list)
        self.interned, self.open, self.latest = defaultdict(dict), defaultdict(list), Counter()
        for packet in message.packet:
            assert packet.trusted_packet_sequence_id
            for field, entries in packet.interned_data.ListFields():
                for entry in entries:
                    assert entry.iid and entry.iid not in self.interned[field.name]
                    self.interned[field.name][entry.iid] = entry
            if packet.HasField("track_descriptor"):
                self._describe(packet.track_descriptor)
            else:
                self._play(packet.track_event, packet.timestamp)
        assert not any(self.open.values())

    def _describe(self, track):
        assert track.uuid not in self.paths
        self.paths[track.uuid] = (*(self.paths[track.parent_uuid] if track.parent_uuid else ()), track.name)
        if track.HasField("counter"):
            self.counter_tracks.add(track.uuid)

    def _play(self, event, time):
        uuid, path = event.track_uuid, self.paths[event.track_uuid]
        assert (uuid in self.counter_tracks) == (event.type == TrackEvent.TYPE_COUNTER)
        # Perfetto sorts by time, so only in this order does an end close the slice that it was meant for.
        assert time >= self.latest[uuid]
        self.latest[uuid] = time
        if event.type == TrackEvent.TYPE_COUNTER:
            self.counters[path[-1]].append((time, event.double_counter_value))
        elif event.type == TrackEvent.TYPE_SLICE_END:
            begun = self.open[uuid].pop()
            begun.duration = time - begun.start
        else:
            assert event.type == TrackEvent.TYPE_SLICE_BEGIN
            keys, texts = self.interned["debug_annotation_names"], self.interned["debug_annotation_string_values"]
            begun = SimpleNamespace(
                path=path,
                name=self.interned["event_names"][event.name_iid].name,
                start=time,
                around=[outer.name for outer in self.open[uuid]],
                flows=list(event.flow_ids),
                flow_ends=list(event.terminating_flow_ids),
                **{keys[a.name_iid].name: texts[a.string_value_iid].str.decode() for a in event.debug_annotations},
            )
            self.open[uuid].append(begun)
            self.slices.append(begun)

    def on(self, track):
        return [each for each in self.slices if each.path[-1].startswith(track)]

    def arrows(self):
        starts = [(flow, each) for each in self.slices for flow in each.flows]
        ends = [(flow, each) for each in self.slices for flow in each.flow_ends]
        assert len(starts) == len(ends) == len(dict(starts)) and dict(starts).keys() == dict(ends).keys()
        targets = dict(ends)
        return [(launch, targets[flow]) for flow, launch in starts]


def assert_balances(folder, *args):
    timeline = Timeline(folder, *args)
    kernels = timeline.on("stream ")
    table = [vars(each) | {"events": 1, "device_ns": each.duration} for each in kernels]
    assert totals(table, "module phase", "events device_ns") == layers("events device_ns", *args)
    assert all(each.path[1].startswith("device ") and not each.around for each in kernels)
    assert len(timeline.arrows()) == sum(each.module != "(no launch)" for each in kernels)
    assert timeline.slices


@pytest.mark.parametrize("name", SOURCES)
def test_perfetto_totals_equal_the_ledgers(tmp_path, name):
    assert_balances(tmp_path, source(name, tmp_path))


@pytest.mark.parametrize("seed", range(8))
def test_perfetto_balances_for_a_random_trace(tmp_path, seed):
    assert_balances(tmp_path, random_trace(seed, tmp_path / "trace.json"))


def test_perfetto_balances_for_the_example(tmp_path):
    assert_balances(tmp_path, EXAMPLE)


@pytest.mark.parametrize("options", [(), ("--rank", 1), ("--steps", 2), ("--window", "500ns:1300ns")])
def test_perfetto_balances_under_a_selection(tmp_path, options):
    assert_balances(tmp_path, *options, two_ranks(tmp_path))


def test_host_slices_nest_as_in_the_source(trace, tmp_path):
    mm = next(each for each in Timeline(tmp_path, training(trace)).on("thread ") if each.name == "aten::mm")
    assert (mm.start, mm.duration, mm.around) == (30, 70, ["ProfilerStep#1", "Net_0", "Linear_0"])


def test_spans_that_cross_keep_their_times(trace, tmp_path):
    trace.range("first", 0, 100)
    trace.range("second", 50, 150)
    found = Timeline(tmp_path, trace).on("thread ")
    assert [(each.name, each.start, each.duration) for each in found] == [("first", 0, 100), ("second", 50, 100)]


def test_arrows_stay_within_their_rank(tmp_path):
    arrows = Timeline(tmp_path, two_ranks(tmp_path)).arrows()
    assert Counter((launch.path[0], kernel.path[0]) for launch, kernel in arrows) == {
        ("rank 0", "rank 0"): 8,
        ("rank 1", "rank 1"): 9,
    }
    assert {kernel.start - launch.start for launch, kernel in arrows if kernel.name == "gemm"} == {60}


def test_a_graph_launch_has_an_arrow_to_each_kernel(trace, tmp_path):
    launch = trace.launch(0, 10, "cudaGraphLaunch")
    trace.kernel("a", 20, 30, launch)
    trace.kernel("b", 30, 40, launch)
    found = {(launch.name, kernel.name) for launch, kernel in Timeline(tmp_path, trace).arrows()}
    assert found == {("cudaGraphLaunch", "a"), ("cudaGraphLaunch", "b")}


def test_the_layers_track_names_module_and_phase_beside_the_streams(trace, tmp_path):
    timeline = Timeline(tmp_path, "--steps", 1, training(trace))
    assert [(each.name, each.start, each.duration) for each in timeline.on("layers")] == [
        ("Net_0/Linear_0 [forward]", 100, 180),
        ("Net_0 [forward]", 280, 60),
        ("Net_0/Linear_0 [backward]", 540, 200),
        ("(optimizer) [optimizer]", 850, 30),
    ]
    assert {each.path[:2] for each in timeline.on(("layers", "stream "))} == {("rank 0", "device 0 Test GPU")}


def test_metrics_and_memory_are_counters(trace, tmp_path):
    assert Timeline(tmp_path, training(trace)).counters == {"allocated bytes": [(60, 96), (1060, 192)]}
    assert Timeline(tmp_path, "--steps", 2, trace).counters == {"allocated bytes": [(1060, 192)]}
    assert Timeline(tmp_path, source("nsight", tmp_path)).counters == {"sm_active": [(0, 10), (100, 50), (200, 0)]}


def test_hostile_names_stay_text_in_perfetto(trace, tmp_path):
    assert tuple(each.name for each in Timeline(tmp_path, hostile(trace)).on("stream ")) == HOSTILE


def sheet_rows(sheet):
    heading, *body = sheet.values
    return [dict(zip(heading, row, strict=True)) for row in body]


@pytest.mark.parametrize("name", SOURCES)
def test_each_sheet_is_its_view(tmp_path, name):
    given = source(name, tmp_path)
    book = openpyxl.load_workbook(export("xlsx", tmp_path, given))
    assert {"summary", "layers", "ops", "kernels", "steps", "idle", "copies", "check", "shapes", "notes"} <= set(
        book.sheetnames
    )
    for view in set(book.sheetnames) - {"notes"}:
        found = rows("ops", "--by", "shapes", given) if view == "shapes" else rows(view, given)
        expected = [{key: None if value == "" else value for key, value in row.items()} for row in found]
        assert sheet_rows(book[view]) == [pytest.approx(row, abs=1e-4) for row in expected], view


def test_times_are_shown_in_milliseconds_and_stay_nanoseconds(trace, tmp_path):
    sheet = openpyxl.load_workbook(export("xlsx", tmp_path, training(trace)))["shapes"]
    product = next(row for row in sheet if row[0].value == "aten::mm")
    cells = {heading.value: cell for heading, cell in zip(sheet[1], product, strict=True)}
    assert "[2, 3]" in cells["shapes"].value and cells["device_ns"].value == 400
    assert cells["device_ns"].number_format == '#,##0.000,," ms"' != cells["calls"].number_format


def test_a_workbook_of_many_steps_is_written_in_pieces_and_is_the_same(trace, tmp_path):
    hostile(trace)
    for step in range(17_000):
        at = 1000 + 100 * step
        trace.step(step, at, at + 100)
        trace.kernel("gemm", at + 20, at + 30 + step % 50, trace.launch(at + 5, at + 10))
    book = openpyxl.load_workbook(export("xlsx", tmp_path, trace), read_only=True)
    heading, *lines = book["steps"].values
    expected = rows("steps", trace.path)
    assert [dict(zip(heading, line, strict=False))["device_ns"] for line in lines] == [
        row["device_ns"] for row in expected
    ]
    assert {cell.data_type for row in book["kernels"] for cell in row} <= {"s", "n"}
    assert {name for name in HOSTILE if name.isprintable()} <= {line[0] for line in book["kernels"].values}


def test_sheets_honour_a_selection(tmp_path):
    args = ("--rank", 1, "--steps", 2, two_ranks(tmp_path))
    book = openpyxl.load_workbook(export("xlsx", tmp_path, *args))
    assert [sum(row["wall_ns"] for row in sheet_rows(book["layers"]))] == select("span_ns", "summary", *args)


def test_no_name_becomes_a_formula(trace, tmp_path):
    hostile(trace).kernel("<r><t>unclosed</r>", 900, 910)
    trace.kernel("é" * 40_000, 920, 930)
    book = openpyxl.load_workbook(export("xlsx", tmp_path, trace))
    assert {cell.data_type for sheet in book for row in sheet for cell in row} <= {"s", "n", "b"}
    names = {row["name"].strip() for row in sheet_rows(book["kernels"])}
    assert {name for name in HOSTILE if name.isprintable()} | {"<r><t>unclosed</r>"} <= names
    assert 10_000 < max(map(len, names)) <= 32_767

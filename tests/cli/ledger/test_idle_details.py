"""What the launching thread was doing while the device stood idle."""

import pytest

from support.cli import rows, select, totals

US = 1000


def details(trace):
    return totals(rows("idle", trace), "detail", "idle_ns")


def gap(trace):
    """The device is idle from 1000 to 2000 us, and the launch that ends this begins at 1990."""
    trace.kernel("first", 100 * US, 1000 * US, trace.launch(0, 10 * US))
    trace.kernel("second", 2000 * US, 2100 * US, trace.launch(1990 * US, 1995 * US))


@pytest.mark.parametrize(
    ("category", "name", "detail"),
    [
        ("user_annotation", "enumerate(DataLoader)#_MultiProcessingDataLoaderIter.__next__", "data loading"),
        ("python_function", "torch/utils/data/dataloader.py(701): __next__", "data loading"),
        ("user_annotation", "_compile.compile_inner (dynamo_timed)", "compilation"),
        ("cuda_driver", "cuModuleLoadData", "compilation"),
        ("python_function", "<built-in function collect>", "garbage collection"),
        ("cuda_runtime", "cudaMalloc", "allocation"),
        ("cuda_runtime", "hipFree", "allocation"),
    ],
)
def test_a_gap_is_divided_by_activity(trace, category, name, detail):
    gap(trace)
    trace.span(category, name, 1200 * US, 1800 * US, args={"correlation": 99})
    assert details(trace) == {detail: 600 * US, "python": 390 * US, "inside ops": 10 * US}
    assert sum(select("gaps", "idle", trace)) == 1


def test_ops_and_the_python_between_them(trace):
    gap(trace)
    trace.op("aten::nonzero", 1200 * US, 1800 * US)
    assert details(trace) == {"inside ops": 610 * US, "python": 390 * US}


def test_another_threads_activity_is_not_blamed(trace):
    gap(trace)
    trace.launch(1200 * US, 1800 * US, "cudaMalloc", tid=300)
    assert details(trace) == {"python": 990 * US, "inside ops": 10 * US}


@pytest.mark.parametrize("call", ["cudaStreamSynchronize", "cudaMemcpyAsync", "urQueueFinish", "clFinish"])
def test_a_wait_costs_at_most_the_lead_that_it_gave_up(trace, call):
    gap(trace)
    trace.launch(700 * US, 1001 * US, call)
    assert details(trace) == {"after sync": 300 * US, "python": 690 * US, "inside ops": 10 * US}


def test_a_wait_that_ended_while_the_device_was_busy_costs_nothing(trace):
    gap(trace)
    trace.launch(20 * US, 500 * US, "cudaEventSynchronize")
    assert "after sync" not in details(trace)


@pytest.mark.parametrize(
    ("call", "length", "detail"),
    [("cudaGraphLaunch", 500, "around graph replay"), ("cudaGraphLaunch", 20, None), ("cudaLaunchKernel", 500, None)],
)
def test_queued_gaps(trace, call, length, detail):
    trace.kernel("first", 100 * US, 1000 * US, trace.launch(0, 10 * US))
    trace.kernel("second", (1000 + length) * US, 2000 * US, trace.launch(20 * US, 30 * US, call))
    assert select("cause detail idle_ns", "idle", trace) == [("queued", detail, length * US)]


def test_raw_lists_the_longest_gaps_with_op_and_source(trace):
    gap(trace)
    trace.kernel("third", 5100 * US, 5200 * US, trace.launch(5090 * US, 5095 * US))
    trace.frame("train.py(12): step", 2200 * US, 5000 * US)
    trace.frame("torch/functional.py(800): unique", 2250 * US, 4950 * US)
    trace.op("aten::_unique2", 2300 * US, 4900 * US)
    longest, other = select("start_ns idle_ns cause detail op source", "idle", "--raw", trace)
    assert longest == (2100 * US, 3000 * US, "host", "inside ops", "aten::_unique2", "train.py(12): step")
    assert other == (1000 * US, 1000 * US, "host", "python", None, None)
    assert select("idle_ns", "idle", "--raw", "--limit", 1, trace) == [3000 * US]

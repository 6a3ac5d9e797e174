"""Links that the ids alone do not give."""

from support.cli import anomalies, select

US = 1000


def collectives_without_ids(trace, launches, kernels):
    for at, start in enumerate(launches):
        trace.op(f"op{at}", start * US, (start + 8) * US)
        trace.launch((start + 2) * US, (start + 6) * US, "hipExtLaunchKernel")
    for start in kernels:
        trace.kernel("ncclDevKernel_Generic", start * US, (start + 50) * US, 0)
    return select("op evidence", "kernels", "--raw", trace)


def test_kernels_without_ids_take_the_unclaimed_launches_in_order(trace):
    found = collectives_without_ids(trace, launches=[10, 20, 30], kernels=[100, 200, 300])
    assert found == [("op0", "time"), ("op1", "time"), ("op2", "time")]
    assert not anomalies(trace)


def test_a_kernel_from_before_the_capture_takes_none(trace):
    found = collectives_without_ids(trace, launches=[90], kernels=[10, 100])
    assert found == [("(no launch)", "none"), ("op0", "time")]


def test_a_kernel_that_two_launches_would_fit_takes_neither(trace):
    found = collectives_without_ids(trace, launches=[10, 20, 150], kernels=[100, 200])
    assert found == [("(no launch)", "none"), ("op2", "time")]

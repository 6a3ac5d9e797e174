"""A method for each command that shows a view.

A method's keywords are its command's options, which tests/cli/commands/test_python_keywords.py checks. The methods of
release 0.1 also keep the eight keywords that they all had, after their own. `Run.ask` explains each keyword.
"""

import abc

from ._query import Limit, Numbers, Question, Speedups, Words
from ._table import Table


# With a line for each keyword, the signatures would hide the rest.
# fmt: off
class Views(abc.ABC):
    @abc.abstractmethod
    def _view(self, name: str, question: Question) -> Table: ...

    def summary(
        self, *, rank: Numbers = None, steps: Numbers = None, kind: Words = None, phase: Words = None,
        module: str | None = None, limit: Limit = None, step_time: str | None = None, peak_tflops: float | None = None,
        peak_gbps: float | None = None, by: Words = None, raw: bool = False,
    ) -> Table:
        """The verdict, the first findings, and a typical step.

        Returns a Table with a row for each rank and device. Its `headline` has `verdict`, `median_ns` and
        `real_step_ns`.
        """
        return self._view("summary", locals())

    def findings(
        self, *, rank: Numbers = None, steps: Numbers = None, kind: Words = None, limit: Limit = None,
        step_time: str | None = None, by: Words = None, raw: bool = False, phase: Words = None,
        module: str | None = None, peak_tflops: float | None = None,
    ) -> Table:
        """Why the step is slow, and what each fix could save.

        Returns a Table with a row for each finding, the best first: its `saving_ns` a step, `remedy` and `source`.
        """
        return self._view("findings", locals())

    def layers(
        self, *, by: Words = None, rank: Numbers = None, steps: Numbers = None, kind: Words = None, phase: Words = None,
        module: str | None = None, op: str | None = None, kernel: str | None = None, sort: str | None = None,
        per_step: bool = False, limit: Limit = None, critical: bool = False, step_time: str | None = None,
        peak_tflops: float | None = None, peak_gbps: float | None = None, raw: bool = False,
    ) -> Table:
        """Time by module and phase.

        Returns a Table with a row for each module and phase, whose `wall_ns` and `host_ns` leave out its children.
        `details["tree"]` has the screen's tree, per step and with children.
        """
        return self._view("layers", locals())

    def ops(
        self, *, by: Words = None, rank: Numbers = None, steps: Numbers = None, kind: Words = None, phase: Words = None,
        module: str | None = None, op: str | None = None, kernel: str | None = None, sort: str | None = None,
        per_step: bool = False, limit: Limit = None, peak_tflops: float | None = None, peak_gbps: float | None = None,
        raw: bool = False,
    ) -> Table:
        """Host and device time by framework op.

        Returns a Table with a row for each op: its `calls`, `host_self_ns`, `device_ns` and efficiency.
        """
        return self._view("ops", locals())

    def kernels(
        self, *, by: Words = None, raw: bool = False, rank: Numbers = None, steps: Numbers = None, kind: Words = None,
        phase: Words = None, module: str | None = None, op: str | None = None, kernel: str | None = None,
        sort: str | None = None, per_step: bool = False, limit: Limit = None, critical: bool = False,
        step_time: str | None = None, peak_tflops: float | None = None,
    ) -> Table:
        """Device time by kernel.

        Returns a Table with `events`, `device_ns` and `median_ns` for each kernel's name; with `raw`, a row for each
        event.
        """
        return self._view("kernels", locals())

    def steps(
        self, *, rank: Numbers = None, steps: Numbers = None, kind: Words = None, phase: Words = None,
        module: str | None = None, op: str | None = None, kernel: str | None = None, sort: str | None = None,
        limit: Limit = None, by: Words = None, raw: bool = False, peak_tflops: float | None = None,
    ) -> Table:
        """Each step of each rank.

        Returns a Table with `step_ns`, and its split into compute, communication, copies and idle, for each rank and
        step.
        """
        return self._view("steps", locals())

    def serving(self, *, rank: Numbers = None, steps: Numbers = None, kind: Words = None, limit: Limit = None) -> Table:
        """An inference server's steps.

        Returns a Table with `median_ns`, `tokens_per_s` and the step's split for each kind of step and size of batch.
        """
        return self._view("serving", locals())

    def idle(
        self, *, by: Words = None, raw: bool = False, rank: Numbers = None, steps: Numbers = None, kind: Words = None,
        phase: Words = None, module: str | None = None, sort: str | None = None, per_step: bool = False,
        limit: Limit = None, peak_tflops: float | None = None,
    ) -> Table:
        """Why the device stood idle.

        Returns a Table with `gaps` and `idle_ns` for each cause and detail; with `raw`, a row for each gap.
        """
        return self._view("idle", locals())

    def copies(
        self, *, by: Words = None, raw: bool = False, rank: Numbers = None, steps: Numbers = None, kind: Words = None,
        phase: Words = None, module: str | None = None, op: str | None = None, kernel: str | None = None,
        sort: str | None = None, per_step: bool = False, limit: Limit = None, peak_tflops: float | None = None,
    ) -> Table:
        """Memory copies: bytes, bandwidth and waiting.

        Returns a Table with `bytes`, `device_ns` and `gb_per_s` for each direction; with `raw`, a row for each copy.
        """
        return self._view("copies", locals())

    def metrics(
        self, *, by: Words = None, raw: bool = False, rank: Numbers = None, steps: Numbers = None, kind: Words = None,
        phase: Words = None, module: str | None = None, limit: Limit = None, peak_tflops: float | None = None,
    ) -> Table:
        """Sampled GPU counters.

        Returns a Table with the `mean` of each counter on each device; with `raw`, a row for each sample.
        """
        return self._view("metrics", locals())

    def memory(
        self, *, by: Words = None, rank: Numbers = None, steps: Numbers = None, kind: Words = None, phase: Words = None,
        module: str | None = None, limit: Limit = None, raw: bool = False, peak_tflops: float | None = None,
    ) -> Table:
        """Each device's peak of memory, and who had allocated it.

        Returns a Table with the `bytes` that each module and phase held at the `peak_bytes` of each device.
        """
        return self._view("memory", locals())

    def calls(
        self, *, rank: Numbers = None, steps: Numbers = None, kind: Words = None, phase: Words = None,
        module: str | None = None, sort: str | None = None, limit: Limit = None, by: Words = None, raw: bool = False,
        peak_tflops: float | None = None,
    ) -> Table:
        """The per-call report of a recording or a TVM report.

        Returns a Table with `duration_ns`, `calls` and counters for each name, shapes and device.
        """
        return self._view("calls", locals())

    def requests(
        self, *, rank: Numbers = None, steps: Numbers = None, kind: Words = None, sort: str | None = None,
        limit: Limit = None, by: Words = None, raw: bool = False, phase: Words = None, module: str | None = None,
        peak_tflops: float | None = None,
    ) -> Table:
        """Each request of a recorded server.

        Returns a Table with a row for each request: its `start_ns`, `duration_ns` and `op_ns`.
        """
        return self._view("requests", locals())

    def replays(
        self, *, rank: Numbers = None, limit: Limit = None, by: Words = None, raw: bool = False, steps: Numbers = None,
        phase: Words = None, module: str | None = None, peak_tflops: float | None = None,
    ) -> Table:
        """The block of kernels that repeats inside a graph replay.

        Returns a Table with `position`, `name` and `device_ns` for each kernel of the block.
        """
        return self._view("replays", locals())

    def roofline(
        self, *, by: Words = None, rank: Numbers = None, steps: Numbers = None, kind: Words = None, phase: Words = None,
        module: str | None = None, op: str | None = None, kernel: str | None = None, sort: str | None = None,
        per_step: bool = False, limit: Limit = None, peak_tflops: float | None = None, peak_gbps: float | None = None,
    ) -> Table:
        """Ops by the time that they lose against the device's arithmetic or memory.

        Returns a Table with `tflops`, `intensity`, `bound_by` and `lost_ns` for each op and set of shapes.
        """
        return self._view("roofline", locals())

    def whatif(
        self, *, speedup: Speedups = None, remove: Words = None, fix: Words = None, graphs: bool = False,
        rank: Numbers = None, steps: Numbers = None, kind: Words = None, limit: Limit = None,
        step_time: str | None = None,
    ) -> Table:
        """What `speedup`, `remove`, `fix` and `graphs` together make of the real step.

        Returns a Table of one row, with `before_ns`, `after_ns` and `saving_ns`. With no change, the first row is the
        step as it is, and the others are the changes worth most.
        """
        return self._view("whatif", locals())

    def syncs(
        self, *, rank: Numbers = None, steps: Numbers = None, kind: Words = None, phase: Words = None,
        module: str | None = None, sort: str | None = None, per_step: bool = False, limit: Limit = None,
        step_time: str | None = None,
    ) -> Table:
        """Each place that waits for the device.

        Returns a Table with each place's `source`, `count` and `wait_ns`, and the `saving_ns` a step without its waits.
        """
        return self._view("syncs", locals())

    def collectives(
        self, *, by: Words = None, raw: bool = False, rank: Numbers = None, steps: Numbers = None, kind: Words = None,
        phase: Words = None, module: str | None = None, sort: str | None = None, per_step: bool = False,
        limit: Limit = None, peak_tflops: float | None = None,
    ) -> Table:
        """Collectives: type, size, exposed time and bus bandwidth.

        Returns a Table with `wait_ns`, `transfer_ns` and `bus_gb_per_s` for each type, group and size; with `raw`, a
        row for each collective.
        """
        return self._view("collectives", locals())

    def throughput(
        self, *, tokens: float | None = None, rank: Numbers = None, steps: Numbers = None, kind: Words = None,
        limit: Limit = None, step_time: str | None = None, peak_tflops: float | None = None,
    ) -> Table:
        """Tokens a second and model FLOP utilisation. `tokens` are those of one step, over the whole job.

        Returns a Table with `tokens_per_s`, `tflops` and `mfu` for each rank.
        """
        return self._view("throughput", locals())

    def pipeline(
        self, *, raw: bool = False, rank: Numbers = None, steps: Numbers = None, kind: Words = None,
        limit: Limit = None, step_time: str | None = None,
    ) -> Table:
        """Each pipeline stage's work and bubble.

        Returns a Table with `work_ns`, `bubble_ns` and `is_slow` for each rank; with `raw`, a row for each micro-batch.
        """
        return self._view("pipeline", locals())

    def ranks(
        self, *, rank: Numbers = None, steps: Numbers = None, kind: Words = None, phase: Words = None,
        module: str | None = None, sort: str | None = None, limit: Limit = None, by: Words = None, raw: bool = False,
        peak_tflops: float | None = None,
    ) -> Table:
        """Which rank holds the others up.

        Returns a Table with each rank's own `wait_ns`, the `caused_ns` that others waited for it, and an `explanation`.
        """
        return self._view("ranks", locals())

    def hang(self, *, rank: Numbers = None, limit: Limit = None) -> Table:
        """Which rank hung the job, from flight recorder dumps.

        Returns a Table with each rank's `state`, whether it is a `culprit`, and the `reason`.
        """
        return self._view("hang", locals())

    def check(
        self, *, rank: Numbers = None, steps: Numbers = None, kind: Words = None, phase: Words = None,
        module: str | None = None, limit: Limit = None, by: Words = None, raw: bool = False,
        peak_tflops: float | None = None,
    ) -> Table:
        """What was repaired, left out or could not be linked.

        Returns a Table with the `code`, `count`, `message` and `severity` of each oddity.
        """
        return self._view("check", locals())

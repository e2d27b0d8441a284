"""Reports, and the dashboard's pages over HTTP on a fleet of 10,000 wheels and a million measurements."""

from dataclasses import dataclass
from functools import partial

from axlebox.dashboard.access import Access
from axlebox.dashboard.urls import url
from axlebox.fleet import Fleet
from axlebox.report import write_diagnosis_report, write_evaluation_report
from benchmarks.speed.fleet import large_fleet
from benchmarks.speed.harness import Growth
from tests.dashboard.serving import serving
from tests.report.results import diagnosis, evaluation, evidence, measurement


@dataclass
class Page:
    """One request, from sending it to having the whole answer. The slowest of three counts."""

    work: str
    path: str
    limit_s: float = 1.0

    columns = ("page", "time", "size", "limit")

    def measure(self):
        with Fleet(large_fleet()) as fleet, serving(fleet, Access()) as client:
            first = fleet.worklist(limit=1).items[0]
            path = self.path.format(wheel=url("", vehicle_id=first.vehicle_id, wheel=first.wheel))
            answers = [client.get(path).raise_for_status() for _ in range(3)]
        seconds = max(answer.elapsed.total_seconds() for answer in answers)
        size = f"{len(answers[0].content) / 1e3:,.0f} kB"
        return (self.work, f"{seconds * 1e3:.0f} ms", size, f"{self.limit_s:g} s"), seconds <= self.limit_s


def wheel_report(scale, folder):
    run = diagnosis(measurement("1L", 38.0), measurement("1R"), evidence=evidence(["1L", "1R"], 2000))
    return partial(write_diagnosis_report, [run] * 3 * scale, folder / "report.html")


def evaluation_report(scale, folder):
    scores = evaluation(recordings=evaluation().recordings * 8 * scale)
    return partial(write_evaluation_report, scores, folder / "report.html")


def cases():
    yield Growth("write_diagnosis_report", "6 wheels", wheel_report, limit_s=0.7)
    yield Growth("write_evaluation_report", "96 recordings", evaluation_report, limit_s=0.7)
    yield Page("fleet overview", "/")
    yield Page("work list", "/worklist")
    yield Page("work list, last page", "/worklist?offset=9900")
    yield Page("work list, filtered", "/worklist?state=unassessed&search=1")
    yield Page("vehicle", "/vehicle{wheel}")
    yield Page("wheel", "/wheel{wheel}")
    yield Page("stored recording", "/recordings/1")
    yield Page("whole work list as CSV", "/worklist.csv")

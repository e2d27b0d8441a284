"""The wheel report: the verdict, then each wheel's shape, then the signals behind it."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from axlebox.diagnosis.results import WORST_FIRST, Diagnosis, Wheel, Wheelset
from axlebox.errors import InputError
from axlebox.report.blocks import Badge, Block, Bullets, Facts, Link, Notice, Section, Table, Text, Verdict
from axlebox.report.evidence import evidence_blocks, speed_figure
from axlebox.report.limits import limits_table
from axlebox.report.page import write_page
from axlebox.report.roundness import highest_order, roundness_blocks
from axlebox.report.wording import SIMULATED, counted, duration, first_of, how_sure, shown, state_sentence

# These keep any report under 10 MB, half of which is the plotting library. The worst wheels come first.
_MOST_DRAWN = 64
_MOST_LISTED = 1000
_MOST_REASONS = 12


@dataclass(frozen=True)
class _Entry:
    """A wheel, with the name that tells it from the same wheel in other recordings."""

    name: str
    wheel: Wheel
    diagnosis: Diagnosis


def write_diagnosis_report(diagnoses: Diagnosis | Iterable[Diagnosis], path: str | Path) -> None:
    """Write one offline HTML report of under 10 MB.

    The verdict counts every wheel. The worst 1,000 are listed, and the worst 64 are drawn.
    """
    runs = [diagnoses] if isinstance(diagnoses, Diagnosis) else list(diagnoses)
    if not runs:
        raise InputError("A report needs at least one diagnosis.")
    write_page(path, "Wheel report", diagnosis_blocks(runs), subtitle=describe_runs(runs))


def describe_runs(runs: Sequence[Diagnosis]) -> str:
    """One line on what was diagnosed, and whether it was measured or simulated."""
    files = runs[0].file if len(runs) == 1 else counted(len(runs), "recording")
    origins = " and ".join(sorted({run.origin for run in runs}))
    length = duration(sum(run.duration_s for run in runs))
    return " · ".join(filter(None, [files, f"{length} of {origins} data"]))


def diagnosis_blocks(runs: Sequence[Diagnosis]) -> list[Block]:
    """The report's content, which the dashboard also shows for an upload."""
    entries = [_Entry(wheel.wheel + _suffix(run, runs), wheel, run) for run in runs for wheel in run.wheels]
    entries.sort(key=lambda entry: WORST_FIRST.index(entry.wheel.state))
    wheelsets = [
        (f"{wheelset.axle}{_suffix(run, runs)}", wheelset) for run in runs for wheelset in run.wheelsets
    ]
    wheelsets.sort(key=lambda named: WORST_FIRST.index(named[1].state))
    drawn = entries[:_MOST_DRAWN]
    drawn_runs = (
        list({id(entry.diagnosis): entry.diagnosis for entry in drawn}.values()) or runs[:_MOST_DRAWN]
    )
    return [
        _verdict(entries, runs),
        *_origin_notice(runs),
        _wheels_table(entries),
        *(_wheel_section(entry, number) for number, entry in enumerate(drawn)),
        *([Section("Diameter difference", [_wheelsets_table(wheelsets)])] if wheelsets else []),
        *(_recording_section(run) for run in drawn_runs),
        _limits_section(drawn_runs),
    ]


def _suffix(run: Diagnosis, runs: Sequence[Diagnosis]) -> str:
    if len(runs) == 1:
        return ""
    return f" in {run.file if len(run.file) <= 80 else '…' + run.file[-79:]}"


def _verdict(entries: Sequence[_Entry], runs: Sequence[Diagnosis]) -> Verdict:
    counts = Counter(entry.wheel.state for entry in entries)
    to_gauge = sum(wheelset.state in ("action", "watch") for run in runs for wheelset in run.wheelsets)
    findings = [(state, _finding(state, entries)) for state in WORST_FIRST if counts[state]]
    if without_wheels := [run.file for run in runs if not run.wheels]:
        findings.append(("unassessed", f"No wheel could be assessed in {first_of(without_wheels, 3, ', ')}."))
    if to_gauge:
        findings.append(("watch", f"Gauge {counted(to_gauge, 'wheelset')} for a difference in diameter."))
    (state, headline), *others = sorted(findings, key=lambda finding: WORST_FIRST.index(finding[0]))

    reasons = []
    if counts[state] == 1:
        worst = entries[0]
        reasons += [first_of(worst.wheel.reasons, 3), how_sure(worst.wheel, worst.diagnosis.limits)]
    rest = [sentence for _, sentence in others]
    if state == "ok":
        rest.append("That covers roundness and flats. Only a gauge can clear the difference in diameter.")
    return Verdict(state, headline, [*reasons, " ".join(rest)])


def _finding(state: str, entries: Sequence[_Entry]) -> str:
    names = [entry.name for entry in entries if entry.wheel.state == state]
    if len(names) == 1:
        return state_sentence(state, f"Wheel {names[0]}")
    share = f"{len(names):,} of {len(entries):,}"
    if len(names) == len(entries):
        if state == "unassessed":
            return "No wheel could be cleared."
        share = "Both" if len(names) == 2 else f"All {len(names):,}"
    return state_sentence(state, f"{share} wheels", plural=True)


def _origin_notice(runs: Sequence[Diagnosis]) -> list[Block]:
    simulated = [run.file for run in runs if run.origin == "simulated"]
    if len(simulated) == len(runs):
        return [Notice(SIMULATED)]
    return [Notice(f"Some of the data is simulated: {first_of(simulated, 3, ', ')}.")] if simulated else []


def _wheels_table(entries: Sequence[_Entry]) -> Table:
    rows = []
    for number, entry in enumerate(entries[:_MOST_LISTED]):
        wheel = entry.wheel
        highest = highest_order(wheel, entry.diagnosis.limits)
        rows.append(
            (
                Link(entry.name, f"#wheel-{number}") if number < _MOST_DRAWN else entry.name,
                Badge(wheel.state),
                shown(wheel.runout_mm, "{:.2f} mm"),
                shown(highest, "order {0.order}, {0.level_db:.0f} dB"),
                first_of(wheel.reasons),
            )
        )
    caption = ""
    if len(entries) > _MOST_DRAWN:
        caption = (
            f"Of {len(entries):,} wheels, the worst {len(rows):,} are listed and the worst {_MOST_DRAWN} are "
            "drawn below. To see another, report on its recording alone."
        )
    columns = ("Wheel", "State", "Run-out", "Strongest wave", "Why")
    return Table(columns, rows, caption=caption, numeric=columns[2:4])


def _wheel_section(entry: _Entry, number: int) -> Section:
    wheel, run = entry.wheel, entry.diagnosis
    reasons = list(wheel.reasons[:_MOST_REASONS])
    if len(wheel.reasons) > _MOST_REASONS:
        reasons[-1] = first_of(wheel.reasons[_MOST_REASONS - 1 :])
    blocks: list[Block] = [
        Bullets(reasons),
        Text(how_sure(wheel, run.limits)),
        *roundness_blocks(wheel, run.limits),
        *(evidence_blocks(run.evidence, wheel.wheel, run.limits) if run.evidence else []),
    ]
    return Section(f"Wheel {entry.name}", blocks, f"wheel-{number}", wheel.state)


def _wheelsets_table(wheelsets: Sequence[tuple[str, Wheelset]]) -> Table:
    rows = [
        (
            name,
            Badge(wheelset.state),
            shown(wheelset.diameter_difference_mm, "{:+.1f} mm"),
            wheelset.interval_mm and "{:+.1f} to {:+.1f} mm".format(*wheelset.interval_mm),
            first_of(wheelset.reasons, 2),
        )
        for name, wheelset in wheelsets[: _MOST_LISTED // 2]
    ]
    caption = f"The worst {len(rows)} of {len(wheelsets):,} are listed." if len(rows) < len(wheelsets) else ""
    columns = ("Axle", "State", "Left minus right", "90% interval", "Why")
    return Table(columns, rows, caption=caption, numeric=columns[2:4])


def _recording_section(run: Diagnosis) -> Section:
    facts = [
        ("Data", run.origin),
        ("Length", duration(run.duration_s)),
        ("Sample rate", f"{run.rate_hz:,.0f} Hz"),
        ("Vehicle", run.vehicle),
    ]
    speed = speed_figure(run.evidence) if run.evidence else None
    notes = [*run.notes[: _MOST_REASONS - 1], *filter(None, [first_of(run.notes[_MOST_REASONS - 1 :])])]
    return Section(f"Recording {run.file}", [Facts(facts), Bullets(notes), *([speed] if speed else [])])


def _limits_section(runs: Sequence[Diagnosis]) -> Section:
    vehicles = {run.limits: run.vehicle for run in runs}
    meanings = Text(
        "Action: past an action limit, so plan the lathe. Watch: past a watch limit, so gauge it or record "
        "it again. Unassessed: this recording can neither condemn nor clear it. Ok: a fault at the limit "
        "would have shown, and none did."
    )
    tables = [limits_table(limits, name if len(vehicles) > 1 else "") for limits, name in vehicles.items()]
    return Section("Limits", [meanings, *tables])

"""Fitting the model to a user's own wagon from a few gauged wheelsets."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np

from axlebox import io
from axlebox.arrays import Floats, Ints
from axlebox.diagnosis.diameter.estimate import PooledAxle, by_axle, pool
from axlebox.diagnosis.diameter.model import DifferenceModel, load_difference_model, sizes_of
from axlebox.diagnosis.diameter.reader import Reader, Traits
from axlebox.diagnosis.diameter.sensors import UnusableError
from axlebox.diagnosis.diameter.summary import summarise_run
from axlebox.diagnosis.results import Z90
from axlebox.errors import InputError
from axlebox.progress import Progress, silent
from axlebox.recording import Recording
from axlebox.vehicle import Vehicle

FEWEST_WHEELSETS = 4
_MOST_ROWS = 2000
_WIDEST_MM = 20.0
_SMALLEST_FAULT_MM = 1.0
_GAIN_PRIOR = 0.5
_TRAIT_PRIORS_MM = (0.0, 0.1, 0.3, 1.0)
_ERROR_FACTORS = (1.0, 1.5, 2.5, 4.0)


class Gauged(NamedTuple):
    """One axle in one run, with its gauged difference. Runs of one wheelset share its name."""

    source: Path | Recording
    axle: int
    difference_mm: float
    wheelset: str | None = None


class Adaptation(NamedTuple):
    """The adapted model, and the mean error [mm] before and after, each wheelset judged without its own help."""

    model: DifferenceModel
    error_before_mm: float
    error_after_mm: float


def read_gauged(path: str | Path) -> list[Gauged]:
    """Read a table of `file`, `axle`, `diameter_difference_mm` and, if one was run twice, `wheelset`."""
    columns = ("file", "axle", "diameter_difference_mm")
    gauged = []
    for number, row in enumerate(io.read_table(path, expected=columns).iter_rows(named=True), start=1):
        file, axle, difference = (row[name] or "" for name in columns)
        try:
            values = int(axle), float(difference.replace(",", ".").replace("−", "-"))
        except ValueError:
            values = 0, np.nan
        if not (file and values[0] > 0 and abs(values[1]) <= _WIDEST_MM):
            raise InputError(
                f"{path}: entry {number} needs a file, an axle's number, and left minus right diameter in "
                f"millimetres, up to {_WIDEST_MM:g}. It has {file!r}, {axle!r} and {difference!r}."
            )
        gauged.append(Gauged(Path(path).parent / file.replace("\\", "/"), *values, row.get("wheelset")))
    return gauged


def adapt_difference_model(
    gauged: Sequence[Gauged],
    vehicle: Vehicle,
    model: DifferenceModel | None = None,
    setup: io.Setup | None = None,
    *,
    progress: Progress = silent,
) -> Adaptation:
    """Correct a model's gain and readings, its interval and its range for the wagon that was gauged.

    The network stays as it is. The correction is a Bayesian linear fit, which leaves the model nearly
    unchanged where the wheelsets say little. Only the layouts of sensors that they have are adapted.
    """
    model = model or load_difference_model()
    names = [row.wheelset or f"{_run_key(row)} {row.axle}" for row in gauged]
    count = len(set(names))
    if not FEWEST_WHEELSETS <= count <= len(gauged) <= _MOST_ROWS:
        raise InputError(
            f"Adapting takes {FEWEST_WHEELSETS} gauged wheelsets or more, in {_MOST_ROWS} rows at most; "
            f"there are {count} in {len(gauged)}."
        )
    if max(abs(row.difference_mm) for row in gauged) < _SMALLEST_FAULT_MM:
        raise InputError(
            f"No gauged wheelset has a difference of {_SMALLEST_FAULT_MM:g} mm, so the model would learn to "
            "see none. Add some that do, and check that the unit is millimetres."
        )
    model = replace(model, card=model.card.model_copy(update={**sizes_of(vehicle), "vehicle": vehicle.name}))
    pooled = _pool_each(gauged, vehicle, model, setup, progress)
    wheelsets = np.unique(names, return_inverse=True)[1]
    truths = np.array([axle.sign * row.difference_mm for axle, row in zip(pooled, gauged, strict=True)])
    readers, errors = dict(model.readers), np.empty((2, len(gauged)))
    for layout in {axle.layout for axle in pooled}:
        rows = [row for row, axle in enumerate(pooled) if axle.layout == layout]
        readers[layout], errors[:, rows] = _adapt_reader(
            readers[layout], [pooled[row] for row in rows], truths[rows], wheelsets[rows]
        )
    # The other layout has not met this wagon, so it must not speak for it.
    for layout in readers.keys() - {axle.layout for axle in pooled}:
        readers[layout] = replace(readers[layout], strangest=np.full(2, 1e-9))
    card = model.card.model_copy(update={"gauged_wheelsets": model.card.gauged_wheelsets + count})
    return Adaptation(DifferenceModel(card, readers), *np.abs(errors).mean(axis=1).tolist())


def _run_key(row: Gauged) -> object:
    return id(row.source) if isinstance(row.source, Recording) else row.source.resolve()


def _pool_each(
    gauged: Sequence[Gauged],
    vehicle: Vehicle,
    model: DifferenceModel,
    setup: io.Setup | None,
    progress: Progress,
) -> list[PooledAxle]:
    runs, pooled = {}, []
    for row in gauged:
        if (key := _run_key(row)) not in runs:
            pieces = [row.source] if isinstance(row.source, Recording) else io.read_pieces(row.source, setup)
            runs[key] = by_axle(summarise_run(pieces, vehicle, model))
        try:
            if row.axle not in runs[key]:
                raise UnusableError(f"It has no channel such as {row.axle}L_y.")
            pooled.append(pool(runs[key][row.axle]))
        except UnusableError as reason:
            name = row.source.source if isinstance(row.source, Recording) else row.source
            raise InputError(f"{name or 'A recording'}, axle {row.axle}: {reason}") from None
        progress(len(pooled) / len(gauged))
    return pooled


def _adapt_reader(
    reader: Reader, pooled: Sequence[PooledAxle], truths: Floats, wheelsets: Ints
) -> tuple[Reader, Floats]:
    """The adapted reader, and (2, n) errors: before, and after with each wheelset left out."""
    traits = Traits(*map(np.array, zip(*(axle.traits for axle in pooled), strict=True)))
    seconds = np.array([axle.seconds for axle in pooled])
    terms, misses = reader.correction_terms(traits), truths - reader.difference_mm(traits)
    deviations = reader.half_width_mm(traits, seconds) / Z90
    same = wheelsets[:, None] == wheelsets

    def covariance(trait_prior: float, error_factor: float) -> tuple[Floats, Floats]:
        prior = np.append(_GAIN_PRIOR**2, np.full(terms.shape[1] - 1, trait_prior**2 / terms.shape[1]))
        # Half of a run's error belongs to its wheelset, and comes again in each run of it.
        noise = np.outer(deviations, deviations) * (same + np.eye(len(same))) / 2
        return prior, (terms * prior) @ terms.T + error_factor**2 * noise

    prior, likeliest = min(
        (covariance(*sizes) for sizes in product(_TRAIT_PRIORS_MM, _ERROR_FACTORS)),
        key=lambda fit: np.linalg.slogdet(fit[1])[1] + misses @ np.linalg.solve(fit[1], misses),
    )
    precision = np.linalg.inv(likeliest)
    left_out = np.linalg.solve(precision * same, precision @ misses)
    usual = reader.usual.copy()
    for layout in np.unique(traits.paired).astype(int):
        usual[layout] = traits.unsigned[traits.paired == layout].mean(axis=0)
    adapted = replace(
        reader, correction=reader.correction + prior * (terms.T @ precision @ misses), usual=usual
    )

    # Few wheelsets say little of the error's size, so the interval takes Student's allowance for that.
    from scipy.special import stdtrit

    ratio = np.sqrt(np.mean((left_out / adapted.half_width_mm(traits, seconds)) ** 2))
    widening = max(ratio * stdtrit(max(len(set(wheelsets)) - 1, 1), 0.95), 1)
    reach = max(1.5 * float(adapted.distance(traits).max()), 1)
    adapted = replace(adapted, widths=reader.widths * widening**2, strangest=reader.strangest * reach)
    return adapted, np.array([misses, left_out])

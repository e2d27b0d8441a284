"""`train`, `predict`, `evaluate`, `features` and `methods`."""

import logging
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from axlebox.cli import console
from axlebox.cli.options import Json, Report, Seed, with_options
from axlebox.cli.reading import reading_options
from axlebox.errors import AxleboxError, InputError

if TYPE_CHECKING:
    from axlebox.io import Setup
    from axlebox.methods import Evaluation, Prediction

commands = typer.Typer()

_PANEL = "Classifiers"


class _Split(StrEnum):
    GROUPS = "groups"
    SHUFFLED = "shuffled-windows"


Manifest = Annotated[Path, typer.Argument(help="A table with the columns file, label and group.")]
MethodName = Annotated[str, typer.Option(help="sae-mkl, kpca-dbn, or another from `axlebox methods`.")]
Preset = Annotated[str, typer.Option(help="default, or paper for the published settings.")]
LabelColumn = Annotated[str, typer.Option(help="The manifest's column of labels.", metavar="COLUMN")]
GroupColumn = Annotated[
    str, typer.Option(help="The manifest's column of vehicles or runs.", metavar="COLUMN")
]


def setting_options(
    window_s: Annotated[
        float | None, typer.Option(help="Length of a window, if not the method's own.")
    ] = None,
    assignments: Annotated[
        list[str] | None,
        typer.Option(
            "--set", help="Change a setting; `axlebox methods NAME` lists them.", metavar="NAME=VALUE"
        ),
    ] = None,
) -> dict[str, Any]:
    settings: dict[str, Any] = {} if window_s is None else {"window_s": window_s}
    for assignment in assignments or ():
        name, equals, value = assignment.partition("=")
        if not equals:
            raise InputError(f"--set takes NAME=VALUE, such as epochs=50, not {assignment!r}.")
        settings[name] = value.strip()
    return settings


@commands.command(rich_help_panel=_PANEL)
@with_options(settings=setting_options, setup=reading_options)
def train(
    manifest: Manifest,
    output: Annotated[Path, typer.Option("--output", "-o", help="The model file to write.", metavar="MODEL")],
    *,
    settings: dict[str, Any],
    setup: "Setup",
    method: MethodName = "sae-mkl",
    preset: Preset = "default",
    label: LabelColumn = "label",
    group: GroupColumn = "group",
    sound_label: Annotated[
        list[str] | None,
        typer.Option(help="A label that means no fault, if not one like normal, ok, sound or healthy."),
    ] = None,
    wheel: Annotated[
        str | None, typer.Option(help="The wheel that the labels describe, if both boxes have sensors.")
    ] = None,
    unlabelled: Annotated[
        list[Path] | None, typer.Option(help="One more recording to pre-train on.", metavar="FILE")
    ] = None,
    seed: Seed = 0,
) -> None:
    """Train a classifier on labelled recordings."""
    from axlebox import methods

    _protect_inputs(output, manifest, label, group, *(unlabelled or ()))
    with console.progress_bar("Training") as progress:
        model = methods.train(
            manifest,
            method=method,
            preset=preset,
            settings=settings,
            setup=setup,
            label_column=label,
            group_column=group,
            sound_labels=sound_label or (),
            wheel=wheel,
            unlabelled=unlabelled or (),
            seed=seed,
            progress=progress,
        )
    model.save(output)
    card = model.card
    print(f"Wrote {output}: {card.method}, trained on {card.recordings} {card.trained_on} recordings.")
    print(f"Takes {', '.join(card.channels)} at {card.rate_hz:g} Hz, {card.window_s:.3g} s or more.")
    labels = (f"{name} (sound)" if name in card.sound_labels else name for name in card.labels)
    print(f"Labels: {', '.join(labels)}. `axlebox evaluate` tells how often they will be right.")
    if not card.sound_labels:
        logging.getLogger("axlebox").info("No label means sound. For `diagnose --model`, give --sound-label.")


@commands.command(rich_help_panel=_PANEL)
@with_options(setup=reading_options)
def predict(
    model: Annotated[str, typer.Argument(help="A file from `axlebox train`, or the shipped out-of-round.")],
    files: Annotated[list[Path], typer.Argument(help="Recordings, read as the training files were.")],
    *,
    setup: "Setup",
    wheel: Annotated[
        str | None, typer.Option(help="Apply the model to this wheel's sensors, such as 2R.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Label recordings with a trained classifier."""
    from axlebox import io, methods

    loaded = methods.load_model(model)
    remembered = loaded.card.setup if wheel is None else loaded.card.setup.model_copy(update={"channels": ()})
    setup = remembered.changed(**setup.model_dump(exclude_defaults=True))
    predictions = []
    with console.progress_bar("Predicting") as progress:
        for done, file in enumerate(files, start=1):
            try:
                predictions.append(loaded.predict(io.read(file, setup), wheel=wheel))
            except AxleboxError as error:
                console.print_error(error)
            progress(done / len(files))
    _print_predictions(predictions, as_json)
    if len(predictions) < len(files):
        raise typer.Exit(console.BAD_INPUT)


@commands.command(rich_help_panel=_PANEL)
@with_options(settings=setting_options, setup=reading_options)
def evaluate(
    manifest: Manifest,
    *,
    settings: dict[str, Any],
    setup: "Setup",
    method: MethodName = "sae-mkl",
    preset: Preset = "default",
    label: LabelColumn = "label",
    group: GroupColumn = "group",
    split: Annotated[
        _Split, typer.Option(help="shuffled-windows leaks: it is only for comparing with the papers.")
    ] = _Split.GROUPS,
    folds: Annotated[int, typer.Option(min=2, help="The most folds of groups.")] = 5,
    seed: Seed = 0,
    report: Report = None,
    as_json: Json = False,
) -> None:
    """Score a method on vehicles or runs that it has not seen."""
    from axlebox import methods

    _protect_inputs(report, manifest, label, group)
    with console.progress_bar("Evaluating") as progress:
        evaluation = methods.evaluate(
            manifest,
            method=method,
            preset=preset,
            settings=settings,
            setup=setup,
            label_column=label,
            group_column=group,
            split="groups" if split is _Split.GROUPS else "shuffled-windows",
            folds=folds,
            seed=seed,
            progress=progress,
        )
    for note in evaluation.notes:
        logging.getLogger("axlebox").warning(note)
    if as_json:
        print(evaluation.model_dump_json())
    else:
        _print_evaluation(evaluation)
    if report:
        from axlebox.report import write_evaluation_report

        write_evaluation_report(evaluation, report)
        logging.getLogger("axlebox").info("Wrote %s.", report)


@commands.command(rich_help_panel=_PANEL)
@with_options(settings=setting_options, setup=reading_options)
def features(
    file: Annotated[Path, typer.Argument(help="A recording.")],
    output: Annotated[
        Path, typer.Option("--output", "-o", help="CSV, Excel, JSON or Parquet.", metavar="OUT.csv")
    ],
    *,
    settings: dict[str, Any],
    setup: "Setup",
    method: MethodName = "sae-mkl",
    preset: Preset = "paper",
) -> None:
    """Write a method's inputs for each window: by default, 27 statistics a channel."""
    from axlebox import io, methods

    io.check_table_path(output)
    io.refuse_overwriting(output, [file, *filter(None, [setup.speed_path(file)])])
    with console.progress_bar("Describing windows") as progress:
        table = methods.feature_table(
            file, method=method, preset=preset, settings=settings, setup=setup, progress=progress
        )
    io.write_table(table, output)
    print(f"Wrote {output}: {table.height} windows, {table.width} columns.")


@commands.command("methods", rich_help_panel=_PANEL)
def list_methods(
    name: Annotated[str | None, typer.Argument(help="Show this method's settings.")] = None,
) -> None:
    """List the classifiers, or one's settings."""
    from axlebox.methods import METHODS, choose_method

    if name is None:
        console.print_table(
            ("Method", "What it is"), ((key, entry.summary) for key, entry in METHODS.items())
        )
        return
    default, paper = choose_method(name), choose_method(name, "paper")

    def typed(value: object) -> object:
        return ",".join(map(str, value)) if isinstance(value, tuple) else value

    console.print_table(
        ("Setting", "default", "paper", "Meaning"),
        (
            (key, typed(getattr(default, key)), typed(getattr(paper, key)), field.description)
            for key, field in type(default).model_fields.items()
        ),
    )


def _protect_inputs(output: Path | None, manifest: Path, label: str, group: str, *others: Path) -> None:
    from axlebox import io

    if output is not None:
        listed = (row.file for row in io.read_manifest(manifest, label=label, group=group))
        io.refuse_overwriting(output, [manifest, *listed, *others])


def _print_predictions(predictions: "list[Prediction]", as_json: bool) -> None:
    logger = logging.getLogger("axlebox")
    for prediction in predictions:
        for note in prediction.notes:
            logger.warning("%s: %s", prediction.file, note)
        if as_json:
            print(prediction.model_dump_json())
    if predictions and not as_json:
        console.print_table(
            ("File", "Label", "Probability", "Like the training data"),
            (
                (
                    each.file,
                    each.label,
                    f"{each.probability:.2f}",
                    "yes" if each.in_range else "NO: do not rely on it",
                )
                for each in predictions
            ),
        )
    if any(prediction.trained_on == "simulated" for prediction in predictions):
        logger.info("The model learnt from simulation, and is unproven on real vehicles.")


def _print_evaluation(evaluation: "Evaluation") -> None:
    low, high = evaluation.accuracy_interval
    right = sum(each.label == each.predicted for each in evaluation.recordings)
    held_out = f"{evaluation.groups} groups" if evaluation.split == "groups" else "shuffled windows"
    print(f"{evaluation.method} ({evaluation.preset}), {held_out} held out in {evaluation.folds} folds")
    print(
        f"Recordings right: {right} of {len(evaluation.recordings)} {evaluation.origin}, "
        f"{evaluation.accuracy:.1%} (95% interval {low:.0%} to {high:.0%}; chance {evaluation.chance:.0%})"
    )
    print(f"Windows of {evaluation.window_s:.3g} s right: {evaluation.window_accuracy:.1%}")
    console.print_table(
        ("True \\ predicted", *evaluation.labels, "ROC area"),
        (
            (curve.label, *counts, f"{curve.area:.3f}")
            for curve, counts in zip(evaluation.roc, evaluation.confusion, strict=True)
        ),
    )

"""`axlebox predict`."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from axlebox.cli import console
from axlebox.cli.options import Json, with_options
from axlebox.cli.reading import reading_options
from axlebox.errors import AxleboxError

if TYPE_CHECKING:
    from axlebox.io import Setup
    from axlebox.methods import Prediction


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
    from axlebox import methods

    loaded, logger = methods.load_model(model), logging.getLogger("axlebox")
    predictions = []
    with console.progress_bar("Predicting") as progress:
        for done, file in enumerate(files, start=1):
            try:
                predictions.append(loaded.predict(file, wheel=wheel, setup=setup))
            except (AxleboxError, OSError) as error:
                console.print_error(error)
            progress(done / len(files))
    for prediction in predictions:
        for note in prediction.notes:
            logger.warning("%s: %s", prediction.file, note)
        if as_json:
            console.print_json(prediction)
    if predictions and not as_json:
        console.print_table(
            ("File", "Label", "Probability", "Like the training data"), map(_row, predictions)
        )
    if predictions and loaded.card.trained_on == "simulated":
        logger.info("The model learnt from simulation, and is unproven on real vehicles.")
    if len(predictions) < len(files):
        raise typer.Exit(console.BAD_INPUT)


def _row(prediction: "Prediction") -> tuple[str, ...]:
    familiar = "yes" if prediction.in_range else "NO: do not rely on it"
    return prediction.file, prediction.label, f"{prediction.probability:.2f}", familiar

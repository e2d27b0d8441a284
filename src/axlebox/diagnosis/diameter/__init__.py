"""Left minus right diameter, from how an axle box sways as it shakes."""

from axlebox.diagnosis.diameter.adaptation import Gauged, adapt_difference_model, read_gauged
from axlebox.diagnosis.diameter.estimate import estimate_differences
from axlebox.diagnosis.diameter.model import MODEL_KIND, DifferenceModel, load_difference_model
from axlebox.diagnosis.diameter.summary import AxleSummary, summarise_block, summarise_run

__all__ = [
    "MODEL_KIND",
    "AxleSummary",
    "DifferenceModel",
    "Gauged",
    "adapt_difference_model",
    "estimate_differences",
    "load_difference_model",
    "read_gauged",
    "summarise_block",
    "summarise_run",
]

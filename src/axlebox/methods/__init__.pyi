from .results import Evaluation as Evaluation
from .results import Prediction as Prediction

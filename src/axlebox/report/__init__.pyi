from .diagnosis import write_diagnosis_report as write_diagnosis_report
from .evaluation import write_evaluation_report as write_evaluation_report
from .page import write_page as write_page
from .papers import write_reproduction_report as write_reproduction_report

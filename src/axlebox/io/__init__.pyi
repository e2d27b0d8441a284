from .atomic import atomic_path as atomic_path
from .atomic import refuse_overwriting as refuse_overwriting
from .atomic import write_text as write_text

from .entries import NotFoundError as NotFoundError
from .store import Fleet as Fleet
from .worklist import export_worklist as export_worklist

from .errors import AxleboxError as AxleboxError
from .errors import InputError as InputError
from .recording import Channel as Channel
from .recording import Recording as Recording
from .vehicle import Vehicle as Vehicle
from .vehicle import load_vehicle as load_vehicle

# What `__init__.py` loads on demand, for type checkers.
from crewline.bridge.connection import HubUnavailable as HubUnavailable
from crewline.client import Client as Client
from crewline.core.errors import Refusal as Refusal
from crewline.core.views import BriefInfo as BriefInfo
from crewline.core.views import Entry as Entry
from crewline.core.views import Found as Found
from crewline.core.views import Hit as Hit
from crewline.core.views import Inbox as Inbox
from crewline.core.views import LeaseInfo as LeaseInfo
from crewline.core.views import Leases as Leases
from crewline.core.views import Mail as Mail
from crewline.core.views import Note as Note
from crewline.core.views import Peer as Peer
from crewline.core.views import Question as Question
from crewline.core.views import Receipt as Receipt
from crewline.core.views import RoomInfo as RoomInfo
from crewline.core.views import Sent as Sent
from crewline.core.views import Status as Status
from crewline.core.views import TaskInfo as TaskInfo
from crewline.core.views import Waited as Waited

__version__: str

"""Tasks, their offers and questions, and a project's notes.

The rules are in `core.board`. A task has at most one holder, and each change to it is stored,
recorded and told within one step. This package knows nothing of leases, workers, briefs or runs.
"""

from crewline.hub.board.asks import Asks
from crewline.hub.board.board import Board, actor
from crewline.hub.board.offers import Offers
from crewline.hub.board.tasking import Tasking

__all__ = ["Asks", "Board", "Offers", "Tasking", "actor"]

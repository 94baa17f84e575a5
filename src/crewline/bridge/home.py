"""Where Crewline keeps its state."""

import os

from crewline.system import private


class Home:
    """The folder of one hub, and the paths of its files."""

    def __init__(self, path: str | os.PathLike[str] | None = None) -> None:
        chosen = path or os.environ.get("CREWLINE_HOME") or "~/.crewline"
        self.path = os.path.abspath(os.path.expanduser(chosen))
        self.socket = os.path.join(self.path, "hub.sock")
        self.database = os.path.join(self.path, "crewline.db")
        self.log = os.path.join(self.path, "hub.log")
        self.hub_lock = os.path.join(self.path, "hub.lock")
        self.start_lock = os.path.join(self.path, "start.lock")
        self.listing = os.path.join(self.path, "hub.listing")

    def create(self) -> None:
        """Whoever can reach the socket can act as the operator, so the folder is private."""
        private.make_folder(self.path, even_if_there=True)

    def forget_listing(self) -> None:
        """Until a hub has run again, a new session waits for one, and so hears why it can't."""
        try:
            os.unlink(self.listing)
        except OSError:
            pass  # it is not there, or the session hears at its first call

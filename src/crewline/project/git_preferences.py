"""The hub's answers to `git.preferences`, and a repository's filters as something to approve."""

from collections.abc import Mapping

from crewline.core.errors import Refusal
from crewline.git import preferences
from crewline.git.checkouts import Checkout, spelled
from crewline.hub.base import Places, Settings
from crewline.project.files import Source
from crewline.store.approvals import ApprovalStore
from crewline.workers.environment import Shared

FILTERS = ".git/config"
"""The path under which filters are approved. Only their commands count, not the rest of it."""


class GitPreferences(preferences.Source):
    """Threads ask it, so it keeps a copy of what the database holds."""

    def __init__(self, settings: Settings, places: Places, store: ApprovalStore) -> None:
        self._settings, self._places, self._store = settings, places, store
        self._approved: dict[str, list[str]] = {}

    def reload(self) -> None:
        projects = self._places.project_ids()
        self._approved = {each: self._store.digests(each, FILTERS) for each in projects}

    def variables(self) -> Mapping[str, str]:
        return Shared.read(self._places.home).git

    def preferences(self, checkout: str) -> preferences.Preferences:
        try:
            place = self._places.known(checkout)
        except Refusal:  # its name is not UTF-8, so it is no project
            place = None
        project_id = place.project_id if place else ""
        return preferences.Preferences(
            str(self._settings.value("worktree.folder", project_id)),
            bool(self._settings.value("commits.sign", project_id)),
            self._approved.get(project_id, ()),
        )


def read_filters(folder: str) -> tuple[Source, list[str]]:
    """Their commands as one text, and what approval allows, a phrase each. It blocks."""
    if (checkout := Checkout.around(folder)) is None:
        return Source(FILTERS, b""), []
    configuration = checkout.configuration
    asks = [spelled(f"running `{each}` as {key}") for key, each in configuration.filters.items()]
    return Source(FILTERS, configuration.filters_text), asks

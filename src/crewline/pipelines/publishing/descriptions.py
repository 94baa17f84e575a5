"""Gathering what a pull request's text is made of."""

from collections.abc import Collection

from crewline.git.applying import Contents
from crewline.hub.base import Part
from crewline.pipelines import pull_request
from crewline.pipelines.assignments import Assignments
from crewline.pipelines.run import Run
from crewline.pipelines.status import RunViews


class Descriptions(Part):
    _assignments: Assignments
    _views: RunViews

    def whole(self, run: Run, contents: Contents, repositories: Collection[str]) -> str:
        """It closes the issues of `repositories`, each OWNER/REPO, whose tasks have landed."""
        tasks = (self._assignments.task(job.source_id) for job in run.jobs)
        issues = {
            task.id: number
            for task in tasks
            if task and (number := pull_request.issue_number(task.source, repositories))
        }
        return pull_request.text(run, contents, self._views.view(run), issues)

    def for_github(self, run: Run, contents: Contents, repository: str) -> str:
        return pull_request.fitted(run, self.whole(run, contents, [repository]))

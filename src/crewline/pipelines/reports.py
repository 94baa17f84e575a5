"""What `complete` and `send_back` mean for a task of a run."""

from crewline.core import asks, names
from crewline.core.agents import Agent
from crewline.core.board import Act
from crewline.core.errors import Refusal
from crewline.core.personas import TIERS
from crewline.core.requests.basic import SendRequest
from crewline.core.requests.board import TaskRequest
from crewline.core.tasks import Task, TaskMove, TaskState
from crewline.core.text import listed, quoted
from crewline.core.views import Question
from crewline.hub.base import Part, mint
from crewline.hub.board import Board, actor
from crewline.hub.sending import Sending
from crewline.pipelines import briefing, rules
from crewline.pipelines.assignments import Assignments
from crewline.pipelines.run import Feedback, Piece, Round, Run, RunMove, RunState, StageRun
from crewline.pipelines.steps import Steps

_KEPT_FEEDBACK = 4000
_KEPT_DECISIONS = 50


class Reports(Part):
    """Takes the results and objections of a run's agents."""

    _board: Board
    _sending: Sending
    _assignments: Assignments
    _steps: Steps

    def complete(
        self, run: Run, job: StageRun, agent: Agent, task: Task, request: TaskRequest
    ) -> str:
        stage = run.stage_of(job)
        is_doer = agent.is_operator or agent.id == (task.holder_id or task.assignee)
        if not is_doer or task.id != job.open_task_id or task.id != job.task_id:
            return ""
        if task.state is TaskState.NEEDS_INPUT and job.questions and not agent.is_operator:
            raise Refusal(
                "conflict", "Your questions are open. End your turn: answers come as mail."
            )
        pieces = _pieces(request) if stage.splits else ()
        job.pieces = pieces or job.pieces
        job.criteria = tuple(request.criteria or job.criteria)
        answered = "\n".join(question for question, _ in run.decisions)
        asked = [it for it in request.questions if it.text.strip() and it.text not in answered]
        if not (asked and stage.holds_on_questions) or agent.is_operator:
            job.questions = tuple(each.in_words for each in asked)  # they are passed on as open
            return ""
        job.questions = tuple(each.text for each in asked)
        self._board.run(Act(actor(agent), task.id, TaskMove.REPORT, request.in_words))
        questions = [Question(each.text, each.options, each.multiple) for each in asked]
        asking = {"to": names.OPERATOR, "kind": "question", "task_id": task.id}
        message = SendRequest.read({**asking, "text": asks.as_text(questions)})
        self._sending.store(agent, mint("q"), message, questions)
        return (
            "It is not complete yet: the operator has your questions. End your turn. When the "
            "answers come as mail, complete it again, changing what they change."
        )

    def answered(self, run: Run, job: StageRun, question: str, answer: str) -> None:
        run.decisions = [*run.decisions, (question, answer[:2000])][-_KEPT_DECISIONS:]
        job.questions = tuple(each for each in job.questions if each not in question)

    def send_back(self, run: Run, job: StageRun, agent: Agent, request: TaskRequest) -> str:
        """`job` is the sender's own, or the one whose work is meant."""
        if agent.is_operator and not run.awaits_sign_off(job):
            return self._by_operator(run, job, agent, request)
        sender = job if agent.is_operator else self._checker(run, agent)
        allowed = run.stage_of(sender).send_back
        if not allowed:
            reason = f"The stage {sender.stage_id} sends nothing back. Complete or fail it."
            raise Refusal("not_allowed", reason)
        if sender is job:
            stage_id = rules.stage_named(request.to_stage or allowed[0], allowed)
            meant = self._meant(run, stage_id, request)
        else:
            rules.stage_named(job.stage_id, allowed)
            meant = (job.number,)
        room = None if agent.is_operator else _KEPT_FEEDBACK
        feedback = [Feedback(agent.name, request.in_words[:room])]
        if sender.failed_checks:
            feedback.append(Feedback(names.SYSTEM, briefing.failure_text(sender.failed_checks)))
        failure = rules.failure_of(sender, meant, request.text[:_KEPT_FEEDBACK])
        new = Round(meant, tuple(feedback), failure)
        self._board.run(Act(actor(agent), sender.task_id, TaskMove.REPORT, request.in_words))
        if why := self._steps.send_back(run, sender, new, is_allowed=agent.is_operator):
            return f"{why} The operator decides. End your turn."
        later = "You are asked again afterwards." if agent.is_operator else "End your turn."
        return f"Sent back to {_titles(run, meant)}. {later}"

    def return_work(self, run: Run, operator: Agent, text: str, words_for: dict[int, str]) -> str:
        """One send-back of the operator's, of which each job gets its own part."""
        is_over = run.state in (RunState.DONE, RunState.APPLIED)
        state = run.state_after(RunMove.RESTART) if is_over else run.state
        stages = {job.stage_id for job in filter(None, map(run.job, words_for))}
        later = {each for stage_id in stages for each in run.pipeline.following(stage_id)}
        waiting = filter(run.awaits_sign_off, run.jobs)
        sign_off = next((job for job in waiting if job.stage_id in later), None)
        failed = sign_off.failed_checks if sign_off else []
        news = [Feedback(names.SYSTEM, briefing.failure_text(failed))] if failed else []
        new = Round(tuple(words_for), tuple(news), "")
        if sign_off:
            self._board.run(Act(actor(operator), sign_off.task_id, TaskMove.REPORT, text))
        for job in filter(None, map(run.job, words_for)):
            rules.tell(job, Feedback(names.OPERATOR, words_for[job.number]))
            if run.night:
                self._assignments.revive(job.task_id, "The operator sent it back.")
        if sign_off:
            self._steps.send_back(run, sign_off, new, is_allowed=True)
        else:
            rules.send_back(run, None, new)
        run.state = state
        return f"It goes back to {_titles(run, new.targets)}."

    def _by_operator(self, run: Run, job: StageRun, agent: Agent, request: TaskRequest) -> str:
        meant: tuple[int, ...] = (job.number,)
        if (request.to_stage and not run.night) or run.stage_of(job).is_human:
            authors = [each.id for each in run.pipeline.before(job.stage_id) if each.persona]
            usual = (*run.stage_of(job).send_back, *authors, "")[0]
            meant = self._meant(run, rules.stage_named(request.to_stage or usual, authors), request)
        words = request.in_words
        return self.return_work(run, agent, words, dict.fromkeys(meant, words))

    def _checker(self, run: Run, agent: Agent) -> StageRun:
        for job in run.jobs:
            task = self._assignments.task(job.open_task_id)
            if task and task.id == job.task_id and agent.id == (task.holder_id or task.assignee):
                return job
        raise Refusal("not_yours", f"You hold no stage of {run.id}, so nothing was sent back.")

    def _meant(self, run: Run, stage_id: str, request: TaskRequest) -> tuple[int, ...]:
        pieces = [each.title for each in request.pieces]
        return rules.targets(run, stage_id, pieces, request.files or ())


def _pieces(request: TaskRequest) -> tuple[Piece, ...]:
    pieces: dict[str, Piece] = {}
    for each in request.pieces:
        title = " ".join(each.title.split())
        if not title or title.casefold() in pieces:
            raise Refusal("invalid", f"Each piece needs a title of its own: {quoted(title, 80)}.")
        if each.tier not in ("", *TIERS):
            raise Refusal("invalid", f"A tier is {listed(TIERS)}, not {quoted(each.tier, 40)}.")
        after = tuple(dict.fromkeys(_earlier(typed, title, pieces) for typed in each.after))
        pieces[title.casefold()] = Piece(title, each.text, tuple(each.files), each.tier, after)
    return tuple(pieces.values())


def _earlier(typed: str, title: str, pieces: dict[str, Piece]) -> str:
    """By title or place. Only an earlier piece can be named, so there is no cycle."""
    places = {str(place): each for place, each in enumerate(pieces.values(), 1)}
    if piece := (places | pieces).get(" ".join(typed.casefold().split())):
        return piece.title
    raise Refusal(
        "invalid",
        f"{quoted(title, 80)} comes after {quoted(typed, 80)}, which is no piece before it. "
        "List each piece after those that it needs.",
    )


def _titles(run: Run, numbers: tuple[int, ...]) -> str:
    return listed(quoted(job.title) for job in run.jobs if job.number in numbers)

"""The operator's operations on workers."""

from dataclasses import replace
from typing import Annotated

from pydantic import Field

from crewline.accounts.book import AccountBook
from crewline.core import accounts
from crewline.core.requests.basic import Request, Short
from crewline.core.workers import HOSTS, Worker, WorkerSpec
from crewline.hub.base import Call, HubPart, operator_acts, operator_looks
from crewline.workers.service import Workers


class StartRequest(Request):
    host: Short
    prompt: str = ""
    command: Annotated[str, Field(max_length=10_000)] = ""
    purpose: Short = ""
    max_seconds: float = 110 * 60


class WorkerRequest(Request):
    id: Short


class DeliverRequest(WorkerRequest):
    text: str


class WorkerOperations(HubPart):
    """Workers by their own ids, whatever they were started for."""

    _book: AccountBook
    _workers: Workers

    @operator_acts("worker.start")
    def start(self, call: Call, request: StartRequest) -> Worker:
        place = self._places.of(call.link.hello.cwd)
        host, named = accounts.split(request.host, HOSTS)
        chosen = self._book.chosen_by(call.link.hello.env)
        spec = WorkerSpec(place.project_id, cwd=place.cwd, **request.model_dump())
        account = self._book.find(host, named).name if named else chosen.get(host, "")
        return self._workers.launch(replace(spec, host=host, account=account, accounts=chosen))

    @operator_looks("worker.list")
    def all(self, call: Call, request: Request) -> list[Worker]:
        return self._workers.all()

    @operator_acts("worker.deliver")
    def deliver(self, call: Call, request: DeliverRequest) -> None:
        self._workers.deliver(request.id, request.text)

    @operator_acts("worker.interrupt")
    def interrupt(self, call: Call, request: WorkerRequest) -> None:
        self._workers.interrupt(request.id)

    @operator_acts("worker.stop")
    def stop(self, call: Call, request: WorkerRequest) -> None:
        self._workers.stop(request.id, "The operator stopped it.")

    @operator_looks("worker.variables")
    def variables(self, call: Call, request: Request) -> list[str]:
        return self._settings.items("workers.env")

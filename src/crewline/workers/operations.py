"""The operator's operations on workers."""

from typing import Annotated

from pydantic import Field

from crewline.core.requests.basic import Request, Short
from crewline.core.workers import Worker, WorkerSpec
from crewline.hub.base import Call, Part, Places, Settings, operator_acts, operator_looks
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


class WorkerOperations(Part):
    """Workers by their own ids, whatever they were started for."""

    _settings: Settings
    _places: Places
    _workers: Workers

    @operator_acts("worker.start")
    def start(self, call: Call, request: StartRequest) -> Worker:
        place = self._places.of(call.link.hello.cwd)
        spec = WorkerSpec(place.project_id, cwd=place.cwd, **request.model_dump())
        return self._workers.launch(spec)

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

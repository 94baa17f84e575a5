"""The operator's operations on workers."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field

from crewline.core.requests.basic import Request, Short
from crewline.core.workers import Worker, WorkerSpec
from crewline.hub.base.operations import Operation
from crewline.hub.base.sessions import Call

if TYPE_CHECKING:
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


def operations(workers: "Workers") -> dict[str, Operation]:
    hub = workers.hub

    def start(call: Call, request: StartRequest) -> Worker:
        place = hub.places.of(call.link.hello.cwd)
        return workers.launch(WorkerSpec(place.project_id, cwd=place.cwd, **request.model_dump()))

    def change(request: type[Request], step: Callable[[Call, Any], object]) -> Operation:
        async def run(call: Call, arguments: Request) -> object:
            return await hub.once(call, object, lambda: step(call, arguments))

        return Operation(request, run, operator_only=True)

    def look(step: Callable[[], object]) -> Operation:
        return Operation(Request, lambda *_: hub.transactions.commit(step), operator_only=True)

    return {
        "worker.start": change(StartRequest, start),
        "worker.list": look(workers.all),
        "worker.deliver": change(DeliverRequest, lambda _, it: workers.deliver(it.id, it.text)),
        "worker.interrupt": change(WorkerRequest, lambda _, it: workers.interrupt(it.id)),
        "worker.stop": change(
            WorkerRequest, lambda _, it: workers.stop(it.id, "The operator stopped it.")
        ),
        "worker.variables": look(lambda: hub.settings.items("workers.env")),
    }

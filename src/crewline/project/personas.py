"""Reading personas, and the limits that they share with pipelines."""

from collections.abc import Sequence
from pathlib import Path

from crewline.core import accounts
from crewline.core.budgets import Limits
from crewline.core.errors import Refusal
from crewline.core.hosts import VENDORS
from crewline.core.personas import ANY_HOST, HOST_AGENT, MODEL, TIERS, Engine, Persona
from crewline.core.settings import POLICIES, SETTINGS
from crewline.core.text import one_line, quoted, suggestion
from crewline.core.workers import is_plain_command
from crewline.project.document import Node, parse
from crewline.project.files import Kind, Source

PERSONAS = Kind("persona", Path(__file__).with_name("built_in"))
MAX_PROMPT = 20_000

_KEYS = ("prompt", "role", "host", "model", "agent", "tools", "policy", "tiers")
_OF_A_CHOICE = ("host", "model", "agent", "quota")
_PERMISSIONS = SETTINGS["workers.permissions"].choices


def read_persona(source: Source, with_agents: Sequence[str] = VENDORS) -> Persona:
    """`with_agents` are the hosts whose own agents it may name."""
    fields = parse(source).fields(_KEYS, required=["prompt"])
    engine = _engine(fields, Engine(), with_agents)
    permissions, commands = _tools(fields["tools"]) if "tools" in fields else ("", ())
    policy = fields["policy"].fields(POLICIES) if "policy" in fields else {}
    tiers = fields["tiers"].fields(TIERS) if "tiers" in fields else {}
    return Persona(
        source.name,
        fields["prompt"].text(MAX_PROMPT),
        one_line(fields["role"].text()) if "role" in fields else source.name,
        engine,
        permissions,
        commands,
        {name: _policy(name, node) for name, node in policy.items()},
        {tier: _tier(node, engine, with_agents) for tier, node in tiers.items()},
    )


def as_written(persona: Persona) -> dict[str, object]:
    """Under the keys of its file, with None for what is left to the settings."""

    def choice(engine: Engine) -> dict[str, object]:
        return {
            "host": accounts.joined(engine.host, engine.account) or None,
            "model": engine.model or None,
            "agent": engine.agent or None,
        }

    return {
        "prompt": persona.prompt,
        "role": persona.role,
        **choice(persona.engine),
        "tools": [*filter(None, [persona.permissions]), *(f"run {it}" for it in persona.commands)],
        "policy": persona.policy,
        "tiers": {
            tier: [{**choice(each), "quota": each.quota} for each in engines]
            for tier, engines in persona.tiers.items()
        },
    }


def read_limits(node: Node) -> Limits:
    fields = node.fields(("minutes", "tokens", "dollars"))
    return Limits(
        fields["minutes"].number(0.01, 10_000) if "minutes" in fields else None,
        fields["tokens"].whole(1, 10_000_000_000) if "tokens" in fields else None,
        fields["dollars"].number(0.0001, 100_000) if "dollars" in fields else None,
    )


def _engine(fields: dict[str, Node], usual: Engine, with_agents: Sequence[str]) -> Engine:
    host, account = _host(fields["host"]) if "host" in fields else (usual.host, "")
    account = account or (usual.account if host == usual.host else "")
    model = usual.model if host == usual.host else ""
    if node := fields.get("model"):
        model = node.text(200)
        if not MODEL.fullmatch(model):
            raise node.refusal(f"{quoted(model, 40)} is no model's id. Write it as its host does.")
        if host not in VENDORS:
            raise node.refusal("A model belongs to a host. Name one with the key host.")
    quota = fields["quota"].whole(0, 100_000) if "quota" in fields else None
    agent = usual.agent if host == usual.host else ""
    agent = _agent(fields["agent"], host, with_agents) if "agent" in fields else agent
    return Engine(host, model, quota, account, agent)


def _agent(node: Node, host: str, with_agents: Sequence[str]) -> str:
    name, able = node.text(100), " or ".join(with_agents)
    if not HOST_AGENT.fullmatch(name):
        raise node.refusal(f"{quoted(name, 40)} is no agent's name. Write it as its host does.")
    if host not in VENDORS:
        raise node.refusal(f"An agent belongs to a host. Name {able} with the key host.")
    if host not in with_agents:
        raise node.refusal(
            f"{host} can't run a session as one of its own agents. Put that agent's instructions "
            f"in prompt, or use the host {able}."
        )
    return name


def _host(node: Node) -> tuple[str, str]:
    if ":" not in str(node.value):
        return node.choice((*VENDORS, ANY_HOST)), ""
    typed = node.text(200)
    try:
        return accounts.split(typed)
    except Refusal as refusal:
        raise node.refusal(refusal.reason) from None


def _tier(node: Node, usual: Engine, with_agents: Sequence[str]) -> tuple[Engine, ...]:
    items = node.items(10)
    engines = tuple(_engine(each.fields(_OF_A_CHOICE), usual, with_agents) for each in items)
    try:
        accounts.check_one_each((each.host, each.account) for each in engines)
    except Refusal as refusal:
        raise node.refusal(refusal.reason) from None
    return engines


def _tools(node: Node) -> tuple[str, tuple[str, ...]]:
    levels, commands = [], []
    for item in node.items():
        typed = item.text(500)
        word, _, command = typed.partition(" ")
        if word.lower() == "run" and command:
            if not is_plain_command(command):
                raise item.refusal(
                    "`run` takes the first words of one plain command, with no pipe, variable or "
                    "redirection. Put the rest in a script."
                )
            commands.append(one_line(command))
        elif typed.lower() in _PERMISSIONS:
            levels.append(typed.lower())
        else:
            raise item.refusal(
                f"tools takes read, edit, all and `run COMMAND`, not {quoted(typed, 40)}."
                + suggestion(typed, _PERMISSIONS)
            )
    # An empty list asks for as little as there is.
    usual = "" if commands else _PERMISSIONS[0]
    return max(levels, key=_PERMISSIONS.index, default=usual), tuple(commands)


def _policy(name: str, node: Node) -> str:
    choices = SETTINGS[f"policy.{name}"].choices
    if str(node.value).lower() in ("true", "false", "yes", "no"):
        return choices[-1] if node.flag() else choices[0]
    return node.choice(choices)

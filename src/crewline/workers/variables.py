"""The well-known variables of a terminal, without which a worker behaves unlike its sessions."""

from collections.abc import Collection, Iterable, Mapping

from crewline.core.hosts import Variables, set_in
from crewline.core.text import listed

PASSED, WITHHELD = "workers.env", "workers.withheld"
"""The settings that name them."""

_PROXIES = ("HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY", "NO_PROXY")
FOR_ANY_HOST = {
    "the network": (
        *_PROXIES,
        *map(str.lower, _PROXIES),
        *("SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS"),
        *("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO"),
    ),
    "your SSH keys": ("SSH_AUTH_SOCK",),
}


def of_host(environment: Mapping[str, str], variables: Variables) -> list[str]:
    cloud = variables.cloud if set_in(environment, variables.provider) else ()
    return set_in(environment, (*variables.of_account, *cloud))


def deciding(variables: Variables, names: Collection[str], model: str = "") -> list[str]:
    """Those of the names that choose the provider, or the model if none is given."""
    choosing = (*variables.provider, *(() if model else variables.model))
    return [name for name in choosing if name in names]


def adding(setting: str, before: Iterable[str], names: Iterable[str]) -> str:
    """The command, which must repeat what the setting has."""
    return f"`crewline settings set {setting} {','.join(dict.fromkeys([*before, *names]))}`"


def objection(account: str, lacking: list[str], passed: list[str], withheld: list[str]) -> str:
    """Why a worker does not start without those."""
    if set(lacking) <= set(passed):
        return (
            f"Workers on {account} have no value for {listed(lacking)}, which chooses their "
            "provider or model. Run `crewline hub start` in a terminal on that account that has it."
        )
    return (
        f"Your terminal chooses the provider or model of {account} with {listed(lacking)}, which "
        f"workers lack. In that terminal, run {adding(PASSED, passed, lacking)}. To have them go "
        f"without, run {adding(WITHHELD, withheld, lacking)}."
    )

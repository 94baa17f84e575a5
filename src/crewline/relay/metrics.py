"""Figures in Prometheus's text format. No label comes from a device."""

from collections import defaultdict

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
HELP = {
    "connections": "Connections that are open.",
    "devices": "Devices that are logged in.",
    "stored_bytes": "What counted against storage_bytes at the last upkeep.",
    "requests_total": "Requests, by type.",
    "request_seconds_total": "Time from reading a request to having its answer, by type.",
    "refusals_total": "Requests refused, by code.",
    "dismissals_total": "Connections that the relay ended, by cause.",
    "dropped_pushes_total": "Whispers not passed on to a slow device.",
    "throttled_seconds_total": "Time for which devices were held to their rate.",
    "received_bytes_total": "Bytes of frames received.",
    "sent_bytes_total": "Bytes of frames sent.",
}


class Metrics:
    """This process's counters, since it started."""

    def __init__(self) -> None:
        self._counts: dict[str, dict[str, float]] = {name: defaultdict(int) for name in HELP}

    def add(self, name: str, amount: float = 1, **label: str) -> None:
        labels = "".join(f'{{{key}="{value}"}}' for key, value in label.items())
        self._counts[name][labels] += amount

    def render(self, **gauges: int) -> str:
        lines = []
        for name, meaning in HELP.items():
            whole = f"crewline_relay_{name}"
            kind = "gauge" if name in gauges else "counter"
            samples = {"": gauges[name]} if name in gauges else self._counts[name]
            lines += [f"# HELP {whole} {meaning}", f"# TYPE {whole} {kind}"]
            lines += [f"{whole}{labels} {value}" for labels, value in sorted(samples.items())]
        return "\n".join(lines) + "\n"

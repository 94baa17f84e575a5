"""The hosts that can be run as workers."""

from crewline.hosts.claude.runner import ClaudeRunner
from crewline.hosts.codex.runner import CodexRunner
from crewline.hosts.gemini.runner import GeminiRunner
from crewline.hosts.opencode.runner import OpencodeRunner
from crewline.workers.runner import Runner

_ALL: tuple[type[Runner], ...] = (ClaudeRunner, CodexRunner, OpencodeRunner, GeminiRunner)
RUNNERS = {each.host: each for each in _ALL}

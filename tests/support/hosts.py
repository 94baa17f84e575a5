"""The drivers of all the hosts, by name."""

from tests.support.claude import Claude
from tests.support.opencode import Opencode

_ALL = (Claude, Opencode)
HOSTS = {each.profile.host: each for each in _ALL}

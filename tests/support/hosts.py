"""The drivers of all the hosts, by name."""

from tests.support.claude import Claude

_ALL = (Claude,)
HOSTS = {each.profile.host: each for each in _ALL}

"""A page's one event stream: the results of its queries, sent again whenever they differ.

The first change after a quiet spell goes out at once. Then the feed rests, for the longer the more
the queries cost, so that all pages together take a small, fixed share of the hub's time.
"""

import asyncio
import time
from collections.abc import AsyncIterator
from typing import Annotated

from pydantic import BaseModel, Field

from crewline.core.errors import Refusal
from crewline.core.requests.basic import Short
from crewline.dashboard.api import Api, Query, encoded
from crewline.hub.base import Clock, Part, Signals
from crewline.hub.base.signals import ANYTHING, PRESENCE

MAX_PAGES = 50
_MAX_QUERIES = 60
_SHARE = 0.02
_LEAST_REST, _MOST_REST = 0.4, 10
_HEARTBEAT_SECONDS = 20
"""By its absence a phone that has slept learns that its connection is gone."""


class Subscription(BaseModel):
    project: Short = ""
    queries: Annotated[dict[Short, Query], Field(max_length=_MAX_QUERIES)]


class Feeds(Part):
    """The event streams that are open."""

    _clock: Clock
    _signals: Signals
    _api: Api

    def __post_init__(self) -> None:
        self._open = 0

    def follow(self, subscription: Subscription) -> AsyncIterator[bytes]:
        if self._open >= MAX_PAGES:
            raise Refusal("full", f"{MAX_PAGES} pages are open. Close some.")
        return self._stream(subscription)

    async def _stream(self, subscription: Subscription) -> AsyncIterator[bytes]:
        sent: dict[str, bytes] = {}
        self._open += 1
        try:
            while True:
                with self._signals.listen([ANYTHING, PRESENCE]) as change:
                    began = time.thread_time()
                    news = await self._news(subscription, sent)
                    rest = (time.thread_time() - began) * self._open / _SHARE
                    if news:
                        yield self._event(news)
                    is_first, sent = not sent, sent | news
                    await asyncio.sleep(min(max(0 if is_first else rest, _LEAST_REST), _MOST_REST))
                    while not (await asyncio.wait([change], timeout=_HEARTBEAT_SECONDS))[0]:
                        yield self._event({})
        finally:
            self._open -= 1

    async def _news(self, subscription: Subscription, sent: dict[str, bytes]) -> dict[str, bytes]:
        results = {
            name: encoded(await self._api.look(subscription.project, query))
            for name, query in subscription.queries.items()
        }
        return {name: result for name, result in results.items() if sent.get(name) != result}

    def _event(self, news: dict[str, bytes]) -> bytes:
        results = b",".join(b"%s:%s" % (encoded(name), result) for name, result in news.items())
        return b'data: {"now":%f,"results":{%s}}\n\n' % (self._clock.now(), results)

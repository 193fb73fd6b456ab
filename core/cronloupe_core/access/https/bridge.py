"""The bridge's commands in the web server's own PHP, as far as the companion offers them."""

import queue
import threading
import time
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import takewhile
from typing import Any

from cronloupe_core.access.bridge.cache import CACHED_ROW_ITEMS, Reach
from cronloupe_core.access.bridge.frames import Frame, Output
from cronloupe_core.access.bridge.script import (
    Bridge,
    BridgeFailure,
    Conversation,
    Load,
)
from cronloupe_core.access.https.calls import Call, SiteCalls, value_of
from cronloupe_core.access.https.endpoint import Exchange
from cronloupe_core.access.https.problems import NotDelivered
from cronloupe_core.base.errors import Cancelled, CronloupeError, NotThisWay, Unreachable
from cronloupe_core.base.progress import Progress
from cronloupe_core.model.crontrol.signed import PHP_HOOK
from cronloupe_core.model.history.run_details import PhpError

# For every hook that is scheduled.
INSPECT_ALL = Call("inspect", (None,))
_RUN_SECONDS = 3600
# A request starts no further job after this long. Each job then has nearly all of the web server's
# time limit, and a cancel takes effect.
_STARTING_SECONDS = 5
_MOST_JOBS = 200
_CANCEL_CHECK_SECONDS = 0.1
_NOT_OFFERED = {
    "companion": "Over HTTPS the companion cannot change its own files. Upload the zip that"
    " `cronloupe-cli companion zip FILE --routes` saves, or delete the plugin, in wp-admin.",
}
_NEEDS_FOLDER = "It needs the site's WordPress folder, which a login to wp-admin does not give."


class _Printed(Output):
    """Keeps what a job prints in its place among the frames, on the way to another thread."""

    def __init__(self, news: "queue.SimpleQueue[Any]") -> None:
        super().__init__()
        self._news = news

    def add(self, data: bytes) -> None:
        super().add(data)
        self._news.put(data)


class RouteBridge(Bridge):
    def __init__(self, calls: SiteCalls, others: SiteCalls, blog_id: int) -> None:
        """`calls` go to the site's own address, where its plugins load. `others` may not."""
        self._calls, self._others, self.blog_id = calls, others, blog_id

    def call(
        self,
        command: str,
        data: Any,
        load: Load,
        progress: Progress | None = None,
        talk: Conversation | None = None,
    ) -> Any:
        if command == "cache" and data["arguments"] == (CACHED_ROW_ITEMS,):
            return {"reach": Reach.SHARED, "value": self._others.read(Call("cached_row"))}
        if command not in ("inspect", "spawn", "sign", "verify"):
            raise NotThisWay(_NOT_OFFERED.get(command, _NEEDS_FOLDER))
        if command != "inspect":
            return self._calls.read(Call(command, (data,)))
        code = (self._calls.read_ahead(INSPECT_ALL) or {}).get("value")
        if not code or not set(data) <= set(code["asked"]):
            code = self._calls.read(Call(command, (data,)))
        del code["asked"]
        return code

    def converse(
        self,
        talk: Conversation,
        files: Sequence[str],
        data: Any,
        load: Load,
        progress: Progress | None = None,
        on_frame: Callable[[Frame], None] | None = None,
    ) -> None:
        """Runs the first of the events, and those that may share its request."""
        session = self._calls.session
        session.profile.check_writable()
        events = _sharing_a_request(data.get("events", []))
        seconds = _STARTING_SECONDS if events[1:] else 0
        if events:
            data = data | {"events": events, "start_by": session.now() + seconds}
        sent = {"command": files[-1], "blog": self.blog_id, "data": data}
        starting_until, counts = time.monotonic() + seconds, Counter[str]()
        news: queue.SimpleQueue[Frame | bytes | Exception | None] = queue.SimpleQueue()
        exchange = Exchange("run", sent, news.put, _Printed(news), _RUN_SECONDS)

        def send() -> None:
            try:
                session.endpoint.send(self._calls.url, exchange)
                news.put(None)
            except Exception as error:
                news.put(error)

        def receive(frame: Frame) -> None:
            talk.frames[frame["type"]] = frame
            counts[frame["type"]] += 1
            if on_frame:
                on_frame(frame)

        self._calls.forget()
        self._others.forget()
        threading.Thread(target=send, daemon=True).start()
        try:
            while (item := _next(news, progress, starting_until)) is not None:
                if isinstance(item, Exception):
                    raise item
                talk.output.add(item) if isinstance(item, bytes) else receive(item)
        except (Unreachable, Cancelled) as error:
            if isinstance(error, NotDelivered):
                raise
            # A server that holds replies back hides the start of a job that may be running.
            has_more = counts["started"] + counts["skipped"] < max(len(events), 1)
            if has_more and counts["started"] == counts["ended"] and not counts["answer"]:
                receive({"type": "started"})
            # Once no further job can start, the cron row shows which ones did.
            time.sleep(max(starting_until - time.monotonic(), 0))
            raise
        if answer := talk.frames.get("answer"):
            answer["value"] = value_of(answer["value"])

    def failure(self, talk: Conversation) -> CronloupeError:
        cause = talk.frames.get("death", {}).get("cause")
        return BridgeFailure(
            f"WordPress ended early. {PhpError.of(cause) if cause else ''}".strip()
        )


def _sharing_a_request(events: Sequence[Any]) -> Sequence[Any]:
    """If a reply is lost, only an event that moves in the cron row shows whether it has run.

    The companion may refuse a PHP event, and would refuse the others with it.
    """
    sharing = takewhile(lambda each: each["advance"] and each["hook"] != PHP_HOOK, events)
    return list(sharing)[:_MOST_JOBS] or events[:1]


def _next(news: "queue.SimpleQueue[Any]", progress: Progress | None, patient_until: float) -> Any:
    while True:
        try:
            return news.get(timeout=_CANCEL_CHECK_SECONDS)
        except queue.Empty:
            if progress and progress.cancelled and time.monotonic() > patient_until:
                raise Cancelled("Over HTTPS a job cannot be stopped.") from None

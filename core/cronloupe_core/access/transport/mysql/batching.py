"""Several statements in one round trip, each of which its caller still runs as usual.

They go as one multi-statement query, which ends at the first that fails. Separate packets would be
lost on Amazon Aurora.
"""

import time
from collections import deque
from typing import Any

import pymysql
from pymysql.constants import CLIENT

# Far below any max_allowed_packet.
_MAX_CHARACTERS = 16_000


class BatchingConnection(pymysql.Connection):
    def __init__(self, **options: Any) -> None:
        super().__init__(client_flag=CLIENT.MULTI_STATEMENTS, **options)
        self.sent_at = 0.0  # Of the query that brought the latest answer.
        self.followers: list[str] = []  # To go out behind the next query.
        self.round_trip_seconds = 0.0  # Until the first answer to that query.
        # Good only while they are asked for in their order.
        self.answers: deque[tuple[str, Any]] = deque()

    def query(self: Any, sql: Any, unbuffered: bool = False) -> Any:
        if self.answers and self.answers[0][0] == sql:
            if isinstance(answer := self.answers.popleft()[1], pymysql.Error):
                raise answer
            self._result = answer
            return answer.affected_rows
        self.answers.clear()
        self.sent_at = time.time()
        followers, self.followers = self.followers, []
        followers = followers[followers[:1] == [sql] :]
        if not self.server_capabilities & CLIENT.MULTI_STATEMENTS:
            followers = []
        while followers and sum(map(len, [sql, *followers])) > _MAX_CHARACTERS:
            followers.pop()
        pymysql.Connection.query(
            self, ";".join([sql, *followers]) if followers else sql, unbuffered
        )
        self.round_trip_seconds = time.time() - self.sent_at
        results = [self._result]
        for follower in followers:
            if not results[-1].has_next:
                break
            try:
                self.next_result()
            except pymysql.Error as error:
                self.answers.append((follower, error))
                break
            results.append(self._result)
            self.answers.append((follower, self._result))
        for result in results:
            result.has_next = False
        self._result = results[0]
        return self._result.affected_rows

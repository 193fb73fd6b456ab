"""Action Scheduler's tables with a small queue in them, on a lab site."""

import time
from datetime import UTC, datetime

NEVER = "0000-00-00 00:00:00"
ONCE = 'O:28:"ActionScheduler_NullSchedule":0:{}'
HOURLY = (
    'O:32:"ActionScheduler_IntervalSchedule":2:{s:22:"\0*\0scheduled_timestamp";i:1800000000;'
    's:13:"\0*\0recurrence";i:3600;}'
)
NIGHTLY = (
    'O:28:"ActionScheduler_CronSchedule":2:{s:13:"\0*\0recurrence";O:14:"CronExpression":1:{'
    's:25:"\0CronExpression\0cronParts";a:5:{i:0;s:2:"30";i:1;s:1:"3";i:2;s:1:"*";i:3;s:1:"*";'
    'i:4;s:3:"1-5";}}s:34:"\0ActionScheduler_CronSchedule\0cron";r:2;}'
)
LONG_ARGS = '{"body":"' + "Gr\\u00fc\\u00dfe " * 30 + '"}'

_ID = "bigint unsigned NOT NULL AUTO_INCREMENT PRIMARY KEY"
_TABLES = {
    "actions": f"""action_id {_ID}, hook varchar(191) NOT NULL, status varchar(20) NOT NULL,
        scheduled_date_gmt datetime, scheduled_date_local datetime,
        priority tinyint unsigned NOT NULL DEFAULT 10, args varchar(191), schedule longtext,
        group_id bigint unsigned NOT NULL DEFAULT 0, attempts int NOT NULL DEFAULT 0,
        last_attempt_gmt datetime, last_attempt_local datetime,
        claim_id bigint unsigned NOT NULL DEFAULT 0, extended_args varchar(8000),
        KEY (hook(163), status, scheduled_date_gmt), KEY (status, scheduled_date_gmt),
        KEY (scheduled_date_gmt), KEY (args), KEY (group_id), KEY (last_attempt_gmt),
        KEY (claim_id, status, scheduled_date_gmt)""",
    "claims": f"claim_id {_ID}, date_created_gmt datetime",
    "groups": f"group_id {_ID}, slug varchar(255) NOT NULL",
    "logs": f"""log_id {_ID}, action_id bigint unsigned NOT NULL, message text NOT NULL,
        log_date_gmt datetime, log_date_local datetime, KEY (action_id)""",
}


def date(seconds_ahead):
    return f"{datetime.fromtimestamp(time.time() + seconds_ahead, UTC):%Y-%m-%d %H:%M:%S}"


class Queue:
    def __init__(self, wordpress, engine="InnoDB"):
        self.sql = wordpress.sql
        for name, columns in _TABLES.items():
            self.sql(
                f"CREATE TABLE wp_actionscheduler_{name} ({columns})"
                f" ENGINE={engine} CHARSET=utf8mb4"
            )
        self.sql("INSERT INTO wp_actionscheduler_groups (slug) VALUES ('shop'), ('mail')")

    def add(self, hook, status="pending", due=3600, tried=None, **cells):
        cells = {
            "hook": hook,
            "status": status,
            "scheduled_date_gmt": date(due),
            "scheduled_date_local": date(due),
            "last_attempt_gmt": NEVER if tried is None else date(tried),
            "args": "[]",
            "schedule": ONCE,
            "group_id": 1,
            **cells,
        }
        self.sql(
            f"INSERT INTO wp_actionscheduler_actions ({', '.join(cells)})"
            f" VALUES ({', '.join(['%s'] * len(cells))})",
            list(cells.values()),
        )
        number = self.sql("SELECT MAX(action_id) FROM wp_actionscheduler_actions")[0][0]
        self.sql(
            "INSERT INTO wp_actionscheduler_logs (action_id, message, log_date_gmt)"
            " VALUES (%s, 'action created', %s)",
            [number, NEVER],
        )
        return number

    def add_many(self, number, status="complete", due=-90 * 86400):
        self.sql(
            "INSERT INTO wp_actionscheduler_actions"
            " (hook, status, scheduled_date_gmt, last_attempt_gmt, args, schedule)"
            " SELECT 'bulk', %s, %s, %s, CONCAT('[', seq, ']'), %s"
            " FROM JSON_TABLE(%s, '$[*]' COLUMNS (seq FOR ORDINALITY)) AS numbers",
            [status, date(due), date(due), ONCE, str([0] * number)],
        )

    def fill(self):
        """Actions 1 to 8. A dead runner has claimed 6 and 7."""
        self.add("sync", "failed", -7200, -7200, schedule=HOURLY)
        self.add("sync", due=600, schedule=HOURLY)
        self.add("report", due=7200, schedule=NIGHTLY)
        self.add("mail", due=9000, args="0" * 32, extended_args=LONG_ARGS, group_id=2)
        self.add("mail", "complete", -90 * 86400, -90 * 86400, args='{"to":"100%"}', group_id=2)
        self.add("import", "in-progress", -4000, -3600, claim_id=3)
        self.add("import", "pending", -3900, -3600, claim_id=3)
        self.add("import", "failed", -3800, -3700, args="[3]")
        return self

    def get(self, number, columns="status"):
        rows = self.sql(
            f"SELECT {columns} FROM wp_actionscheduler_actions WHERE action_id = {number}"
        )
        return rows and (rows[0] if "," in columns else rows[0][0])

    def log(self, number):
        query = "SELECT message FROM wp_actionscheduler_logs WHERE action_id = %s ORDER BY log_id"
        return [row[0] for row in self.sql(query, [number])]

    def dump(self):
        return [self.sql(f"SELECT * FROM wp_actionscheduler_{name} ORDER BY 1") for name in _TABLES]

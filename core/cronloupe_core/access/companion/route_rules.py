"""What the companion's routes may touch. It travels with them, since they do not trust the app."""

from cronloupe_core.access.database.connection import VARIABLES
from cronloupe_core.access.https.endpoint import PROTOCOL
from cronloupe_core.access.sql import process_list as sql_process_list
from cronloupe_core.access.transport.failures import DAMAGED_TABLE_CODES
from cronloupe_core.model import settings
from cronloupe_core.model.history.change_line import CHANGES_OPTION
from cronloupe_core.model.locks.names import CREDENTIAL_WORDS, SETTING_WORDS
from cronloupe_core.model.plugin_records import RECORD_OPTIONS
from cronloupe_core.model.queue.vitals import MIGRATION_OPTION, SCHEMA_OPTIONS
from cronloupe_core.store.lock_patterns import built_in_catalogue

_WRITABLE = (
    settings.PAUSED_OPTION,
    settings.SCHEDULES_OPTION,
    settings.OWN_SCHEDULES_OPTION,
    settings.SILENCE_OPTION,
    CHANGES_OPTION,
    settings.EXPECTATIONS_OPTION,
    settings.ALERTS_OPTION,
    settings.SNOOZES_OPTION,
    settings.NEXT_CHECK_OPTION,
)


def route_rules() -> dict[str, object]:
    readable = (
        *(*settings.OPTION_NAMES, *settings.NETWORK_NAMES, *settings.UPDATE_CHECKS),
        *(*RECORD_OPTIONS, *SCHEMA_OPTIONS, MIGRATION_OPTION, "home", "cron", "cronloupe_code"),
        *(settings.NEXT_CHECK_OPTION, "admin_email"),
    )
    return {
        "protocol": PROTOCOL,
        "readable": sorted({*readable, *_WRITABLE}),
        "writable": _WRITABLE,
        "network_names": settings.NETWORK_NAMES,
        "update_checks": settings.UPDATE_CHECKS,
        "lock_patterns": built_in_catalogue().row_patterns,
        "setting_words": sorted(SETTING_WORDS),
        "credential_words": sorted(CREDENTIAL_WORDS),
        "damaged_table_codes": sorted(DAMAGED_TABLE_CODES),
        "connection_queries": {
            # WordPress's connection has the timeout that ours notes before it raises its own.
            "processes": sql_process_list._PROCESSES.text.replace("@usual_", "@@"),
            "creation": sql_process_list._A_TABLES_CREATION.text,
            "variables": VARIABLES.text,
        },
    }

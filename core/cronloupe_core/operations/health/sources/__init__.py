"""Each source adds one kind of fact for the checks. A new one is listed here."""

from cronloupe_core.operations.health.sources.admin_hooks import AdminHookSource
from cronloupe_core.operations.health.sources.cron_run import CronRunSource
from cronloupe_core.operations.health.sources.error_log import ErrorLogSource
from cronloupe_core.operations.health.sources.history import HistorySource
from cronloupe_core.operations.health.sources.holds import HoldSource
from cronloupe_core.operations.health.sources.intentions import IntentionSource
from cronloupe_core.operations.health.sources.memory import MemorySource
from cronloupe_core.operations.health.sources.owners import OwnerSource
from cronloupe_core.operations.health.sources.posts import PostSource
from cronloupe_core.operations.health.sources.queue import QueueSource
from cronloupe_core.operations.health.sources.source import FactSource
from cronloupe_core.operations.health.sources.storage import StorageSource

# Each is given what those before it have found.
SOURCES: tuple[type[FactSource], ...] = (
    HistorySource,
    HoldSource,
    IntentionSource,
    PostSource,
    QueueSource,
    StorageSource,
    CronRunSource,
    ErrorLogSource,
    OwnerSource,
    AdminHookSource,
    MemorySource,
)

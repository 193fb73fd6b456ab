"""What a command works with: its line, the console, its sites, and one way to write and to list."""

import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Self, TypeVar
from weakref import WeakKeyDictionary

from cronloupe_core.base.errors import Cancelled, CronBusy, CronloupeError, InvalidInput, Refused
from cronloupe_core.base.profile import Environment, Profile, Secrets
from cronloupe_core.base.progress import Progress
from cronloupe_core.base.text import count
from cronloupe_core.cli.console import Console
from cronloupe_core.cli.line import Line
from cronloupe_core.cli.listing import Fields, Listing
from cronloupe_core.cli.opening import connect, secrets_of, trusting_host
from cronloupe_core.cli.targets import Target, choose_targets
from cronloupe_core.fleet.fleet import Fleet
from cronloupe_core.model.history.journal_entry import EntryState
from cronloupe_core.model.result import Outcome, Result, WriteOptions
from cronloupe_core.store.secrets import SiteSecrets

if TYPE_CHECKING:
    from cronloupe_core.model.cron.change import Change
    from cronloupe_core.model.cron.edits import Edit
    from cronloupe_core.model.snapshot import Snapshot
    from cronloupe_core.operations import Operation
    from cronloupe_core.site import Site
T = TypeVar("T")

_FRESH_SECONDS = 0.5
_SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")


class Context:
    def __init__(self, line: Line, console: Console) -> None:
        self.line = line
        self.console = console
        self.progress = Progress(console.status)
        self.write_options = WriteOptions(
            line.number("wait", WriteOptions.wait),
            line.flag("anyway"),
            note=line.value("note") or "",
        )
        self.dry_run = line.flag("dry-run")
        self.may_ask = console.can_ask and not line.flag("yes")
        console.quiet = line.flag("quiet")
        self._handlers = ExitStack()
        self.fleet = Fleet()
        self._is_writing = False
        self._read_ahead: Snapshot | None = None
        self._read_at: WeakKeyDictionary[Site, float] = WeakKeyDictionary()

    def __enter__(self) -> Self:
        for number in filter(None, (getattr(signal, name, None) for name in _SIGNALS)):
            if signal.getsignal(number) is not signal.SIG_IGN:  # As under nohup.
                self._handlers.callback(signal.signal, number, signal.signal(number, self._stop))
        return self

    def __exit__(self, *_: object) -> None:
        with self._handlers:
            self.fleet.close()
        self.console.status("")

    def _stop(self, *_: object) -> None:
        """A write stops at its next safe point and frees its lock. A second signal insists."""
        if not self._is_writing or self.progress.cancelled:
            raise KeyboardInterrupt
        # The interrupted code may hold the lock that cancelling takes.
        threading.Thread(target=self.progress.cancel).start()

    @cached_property
    def ssh_secrets(self) -> Secrets:
        """For reading a folder on a server, before the site has a profile."""
        server = Profile(self.line.value("ssh") or "the server")
        return SiteSecrets(server, self.console.ask_secret, saved=False)

    @cached_property
    def targets(self) -> list[Target]:
        return trusting_host(
            self.console, lambda: choose_targets(self.line, self.ssh_secrets, self.fleet)
        )

    @property
    def has_many_sites(self) -> bool:
        return self.line.flag("all-sites") or self.line.flag("network")

    def secrets(self, target: Target) -> Secrets:
        return secrets_of(target, self.console)

    def site(self) -> "Site":
        """For commands that work on exactly one."""
        if self.has_many_sites:
            raise InvalidInput("This command works on one site. Choose it with --site or --url.")
        return self.open(self.targets[0], self.line.value("url"))

    def open(self, target: Target, url: str | None = None) -> "Site":
        return self.fleet.site_at(connect(self.fleet, target, self.console), url)

    def other_target(self, name: str, *shared_options: str) -> Target:
        """A second saved site, or with --demo a second sample site."""
        options = {k: v for k, v in self.line.options.items() if k in ("demo", *shared_options)}
        line = Line(options={"site": name, **options})
        return choose_targets(line, self.ssh_secrets, self.fleet)[0]

    def watched_sites(self) -> "list[Site]":
        """For a poll. A single site must answer at first: that is when a mistyped option shows."""
        if not self.has_many_sites:
            return [self.site()]
        if not self.line.flag("all-sites"):
            site = connect(self.fleet, self.targets[0], self.console)
            self.fleet.members(site)
            return [site]
        sites = [self.fleet.open(target.profile, self.secrets(target)) for target in self.targets]
        # In turn, where a password may be asked for. One that is down is watched all the same.
        for site in sites if self.console.can_ask else ():
            with suppress(CronloupeError):
                self.fleet.use(site, lambda site: site.connect())
        return sites

    def each_site(self, act: "Callable[[Site], T]", read_ahead: bool = False) -> list[T]:
        """Among many sites, one that fails is reported and the others go on; then this raises."""
        if not self.has_many_sites:
            return [act(self.site())]
        from cronloupe_core.cli.many_sites import visits

        results, failures = [], list[CronloupeError]()
        with closing(
            visits(self.fleet, self.targets, self.line, self.console, read_ahead)
        ) as round_of_sites:
            for visit in round_of_sites:
                self._read_ahead = visit.snapshot
                with self.visiting(visit.label, failures):
                    results.append(act(visit.opened()))
                self._read_ahead = None
                if self.progress.cancelled:
                    raise KeyboardInterrupt
        if failures:
            total = len(failures) + len(results)
            raise SitesFailed(f"{count(len(failures), 'site')} of {total:,} failed.", failures)
        return results

    @contextmanager
    def visiting(self, label: str, failures: list[CronloupeError]) -> Iterator[None]:
        """Inside, each message names the site. Its failure is printed and added to `failures`."""
        self.console.label = label
        try:
            yield
        except Cancelled:
            raise
        except CronloupeError as error:
            self.console.error(str(error))
            failures.append(error)
        finally:
            self.console.label = ""

    def snapshot(
        self, site: "Site", database_only: bool = False, for_check: bool = False
    ) -> "Snapshot":
        """Also tells, once, of earlier changes that WordPress has overwritten."""
        if not (snapshot := self._read_ahead if database_only else None):
            snapshot = site.snapshot(
                database_only, table_locks=not database_only, for_check=for_check
            )
            self._read_at[site] = time.monotonic()
        for entry in snapshot.overwritten:
            if entry.state is EntryState.OVERWRITTEN:
                self.console.alert(
                    f"{entry.overwritten_notice} Make it again if you still want it."
                )
                site.history().mark_reported(entry)
        return snapshot

    def confirm(self, question: str) -> None:
        """Asks only where there is a terminal."""
        with self.stopping_safely(False):  # Ctrl+C ends a question at once.
            if self.may_ask and not self.console.confirm(question):
                raise Cancelled("Cancelled. Nothing was changed.")

    def must_confirm(self, site: "Site") -> bool:
        return self.may_ask and site.profile.environment is Environment.PRODUCTION

    @contextmanager
    def stopping_safely(self, is_on: bool = True) -> Iterator[None]:
        """Inside, a signal cancels the work instead of interrupting it."""
        was_writing, self._is_writing = self._is_writing, is_on
        try:
            yield
        finally:
            self._is_writing = was_writing

    def preview(self, site: "Site", operation: "Operation | Edit") -> Result:
        return site.preview(operation, self.progress, self._options_for(site))

    def carry_out(self, site: "Site", operation: "Operation | Edit") -> Result:
        """Preview it under --dry-run, and otherwise apply it. Prints nothing."""
        if self.dry_run:
            return self.preview(site, operation)
        if self.must_confirm(site):
            summary = self.preview(site, operation).summary
            self.confirm(f"{site.profile.name} is a production site. {summary}?")
        options = self._options_for(site)
        self._read_at.pop(site, None)
        try:
            with self.stopping_safely():
                return site.apply(operation, options, self.progress)
        except CronBusy as error:
            raise CronBusy(f"{error} The options are --wait=SECONDS and --anyway.") from error

    def _options_for(self, site: "Site") -> WriteOptions:
        is_fresh = site in self._read_at and time.monotonic() - self._read_at[site] < _FRESH_SECONDS
        return replace(self.write_options, has_just_read=is_fresh)

    def apply(
        self,
        site: "Site",
        operation: "Operation | Edit",
        success: "Callable[[Change], str] | None" = None,
    ) -> Result:
        """As `carry_out`, and says what came of it."""
        result = self.carry_out(site, operation)
        if self.dry_run:
            self.show_preview(result)
        elif result.errors:
            raise Refused(result.message)
        else:
            self.report(
                result, success(result.change) if success else result.report or f"{result.summary}."
            )
        return result

    def apply_to_each(
        self, operation: "Operation | Edit", success: "Callable[[Change], str] | None" = None
    ) -> None:
        self.each_site(lambda site: self.apply(site, operation, success))

    def report(self, result: Result, success: str) -> None:
        """A change is no success while something was seen that may yet undo it."""
        self.console.warnings(*result.change.notes)
        if result.only_unverifiable:
            self.console.success(success)
            if result.is_watched:
                self.console.remark(
                    f"Saved, not yet confirmed, and watched for a day. {result.doubt}"
                )
            else:
                self.console.alert(f"Saved, not yet confirmed. {result.doubt}")
        elif result.outcome is Outcome.UNCONFIRMED:
            self.console.alert(f"Saved, not yet confirmed: {success} {result.doubt}".rstrip())
        else:
            self.console.success(success)

    def show_preview(self, result: Result) -> None:
        from cronloupe_core.cli.event_text import item_line, step_line

        lines = [*map(step_line, result.change.steps), *map(item_line, result.items)]
        self.show_dry_run(result.summary, [*lines, *result.change.notes])

    def show_dry_run(self, summary: str, details: Sequence[str] = ()) -> None:
        self.console.log("\n".join([*details, f"Dry run, nothing was changed: {summary}."]))

    def list_rows(
        self,
        read: "Callable[[Site, Listing], tuple[Iterable[T], Fields[T]]]",
        defaults: Sequence[str],
        id_field: str,
    ) -> None:
        """List rows of the chosen sites. `read` gives one site's rows and their fields."""
        origins = {"site": self.line.flag("all-sites"), "url": self.line.flag("network")}
        shown = [name for name, is_wanted in origins.items() if is_wanted]
        listing = Listing(self.line, [*shown, *defaults], id_field)

        def add(site: "Site") -> None:
            items, fields = read(site, listing)
            origin = {"site": lambda _: site.profile.name, "url": lambda _: site.url}
            for text in listing.stream(items, {**origin, **fields}):
                self.console.write(text)

        try:
            self.each_site(add, read_ahead=True)
        except SitesFailed:
            self.console.write(listing.text())
            raise
        self.console.write(listing.text())

    def show_rows(
        self, items: Sequence[T], fields: Fields[T], defaults: Sequence[str], id_field: str
    ) -> None:
        """List rows that belong to no site."""
        listing = Listing(self.line, defaults, id_field)
        listing.add(items, fields)
        self.console.write(listing.text())


class SitesFailed(CronloupeError):
    """The failed sites were already printed."""

    def __init__(self, message: str, errors: Sequence[CronloupeError] = ()) -> None:
        super().__init__(message)
        self.errors = errors

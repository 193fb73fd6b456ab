"""`site …`: the saved sites, which the app shares."""

import sys
from dataclasses import replace
from functools import partial
from operator import attrgetter

from cronloupe_core.base.errors import CronloupeError, InvalidInput
from cronloupe_core.base.profile import Environment, Profile, Secret, address
from cronloupe_core.base.text import count
from cronloupe_core.cli.context import Context
from cronloupe_core.cli.listing import Fields
from cronloupe_core.cli.opening import connect, trusting_host
from cronloupe_core.cli.spec import DRY_RUN, FILTERS, LIST, SITE, YES, Command, Option
from cronloupe_core.cli.targets import Target, described_site, with_options
from cronloupe_core.fleet.importing.draft import Import, SiteDraft, commands_text
from cronloupe_core.fleet.importing.saving import (
    Saved,
    SavedSites,
    save_many,
    save_one,
    why_unsavable,
)
from cronloupe_core.model.transfer.reading import stream_text
from cronloupe_core.store.profiles import ProfileStore, export_profiles
from cronloupe_core.store.secrets import environment_secrets, own_variable
from cronloupe_core.store.validation import validated

_DEFAULTS = ("name", "address", "database", "url", "group", "environment")
_OTHERS = ("id", "user", "prefix", "path", "object_cache", "colour", "read_only", "wordpress_user")
_FIELDS: Fields[Profile] = {
    name: address if name == "address" else attrgetter(name) for name in (*_DEFAULTS, *_OTHERS)
}
_DESCRIBING = tuple(
    o for o in SITE if o.name in ("db", "wp", "prefix", "path", "ssh", "php", "object-cache")
)
_LABELS = (
    Option("group", "The group in the app's sidebar.", "NAME"),
    Option("colour", "Its colour in the app, such as '#d9480f'.", "COLOUR"),
    Option(
        "environment",
        "On a terminal, a change to a production site is confirmed first.",
        choices=tuple(filter(None, Environment)),
    ),
    Option("read-only", "Refuse every change to the site."),
)


def _labelled(profile: Profile, context: Context) -> Profile:
    line = context.line
    return replace(
        profile,
        group=line.value("group") or profile.group,
        colour=line.value("colour") or profile.colour,
        environment=Environment(line.value("environment") or profile.environment),
        read_only=line.flag("read-only") or profile.read_only,
    )


def _warn_of_keyring(context: Context, saved: Saved) -> None:
    profiles = ProfileStore().load() if saved.without_passwords else []
    for profile in (each for each in profiles if each.name in saved.without_passwords):
        context.console.warning(
            f"The password of '{profile.name}' is not saved. {saved.keyring_problem} This site's "
            f"own variable is {_password_variable(profile, profiles)}."
        )


def _main_secret(profile: Profile) -> Secret:
    return Secret.WORDPRESS if profile.wordpress_user else Secret.DATABASE


def _password_variable(profile: Profile, saved: list[Profile]) -> str:
    return own_variable(profile, _main_secret(profile), saved)


def _add(context: Context) -> None:
    line = context.line
    draft = trusting_host(
        context.console, lambda: described_site(line, context.ssh_secrets, context.fleet)
    )
    profile = replace(
        _labelled(with_options(draft.profile, line), context),
        name=line.words[0],
        url=line.value("url") or draft.profile.url,
    )
    profile = validated(profile)
    context.console.warnings(*draft.notes)
    if context.dry_run:
        context.show_dry_run(f"Save the site '{profile.name}' at {address(profile)}")
        return
    secrets = {s: value for s in Secret if (value := environment_secrets(s)) is not None}
    secrets |= draft.secrets
    main = _main_secret(profile)
    secrets.pop(Secret.DATABASE if profile.wordpress_user else Secret.WORDPRESS, None)
    if line.flag("password-stdin"):
        secrets[main] = sys.stdin.readline().rstrip("\r\n")
    elif main not in secrets and not profile.sqlite_file:
        typed = context.console.ask_secret(profile, main, "")
        secrets |= {} if typed is None else {main: typed}
    _warn_of_keyring(context, save_one(SiteDraft(profile, secrets)))
    context.console.success(f"Saved the site '{profile.name}'.")


def _profiles(context: Context) -> list[Profile]:
    if context.line.flag("demo"):
        from cronloupe_core.fleet.demo import demo_profiles

        return demo_profiles()
    store = ProfileStore()
    return [store.find(name) for name in context.line.words] or store.load()


def _list(context: Context) -> None:
    profiles = _profiles(context)
    variable = partial(_password_variable, saved=profiles)
    context.show_rows(profiles, {**_FIELDS, "password_variable": variable}, _DEFAULTS, "name")


def _export(context: Context) -> None:
    context.console.write(export_profiles(_profiles(context)))


def _remove(context: Context) -> None:
    store = ProfileStore()
    profiles = [store.find(name) for name in context.line.words]
    names = ", ".join(f"'{profile.name}'" for profile in profiles)
    if context.dry_run:
        context.show_dry_run(f"Forget {names}")
        return
    context.confirm(f"Forget {names}, with the saved passwords? The site itself is not touched.")
    for profile in profiles:
        if profile.wordpress_user:
            _offer_to_revoke(context, profile)
        if not store.remove(profile) and not profile.sqlite_file:
            context.console.warning(
                "The keyring is out of reach; any password in it is still there."
            )
        context.console.success(f"Removed the site '{profile.name}'.")


def _offer_to_revoke(context: Context, profile: Profile) -> None:
    from cronloupe_core.fleet.authorising import STILL_VALID, revoke_password

    console = context.console
    question = f"Also revoke the application password of '{profile.name}' in WordPress?"
    if context.line.flag("revoke") or (context.may_ask and console.confirm(question)):
        revoke_password(profile, context.secrets(Target(profile, saved=True)))
        console.log("Revoked its application password.")
    else:
        console.log(STILL_VALID)


def _test(context: Context) -> None:
    if context.line.words:
        for name in ("path", "url", "ssh", "proxyjump", "key"):  # wp-cli.yml may have given these.
            context.line.options.pop(name, None)
        context.line.options["site"] = context.line.words[0]
    failed = [target.profile.name for target in context.targets if not _passes(context, target)]
    context.console.label = ""
    if failed:
        raise CronloupeError(f"The test failed for {', '.join(failed)}.")
    context.console.success("Every step passed.")


def _passes(context: Context, target: Target) -> bool:
    from cronloupe_core.base.trust import InsecureConnection, UnknownHostKey
    from cronloupe_core.fleet.diagnosis import test_connection

    console, passed = context.console, True
    console.label = target.profile.name if context.has_many_sites else ""
    for step in test_connection(target.profile, context.secrets(target)):
        if console.can_ask and isinstance(step.error, UnknownHostKey | InsecureConnection):
            with connect(context.fleet, target, console) as site:
                return _passes(context, replace(target, profile=site.profile))
        (console.log if step.ok else console.alert)(f"{step.name}: {step.detail}")
        passed &= step.ok
    return passed


def _found(context: Context) -> Import:
    from cronloupe_core.fleet.importing.sources import MAX_SIZE, import_path, import_text

    if context.line.flag("local"):
        from cronloupe_core.fleet.importing.folder import find_local_sites

        if context.line.words or context.line.value("ssh"):
            raise InvalidInput("--local looks on this computer. Leave out the file or --ssh.")
        return find_local_sites(context.progress)
    if server := context.line.value("ssh"):
        from cronloupe_core.base.profile import parse_ssh
        from cronloupe_core.fleet.importing.discovery import find_sites

        ssh, secrets = parse_ssh(server), context.ssh_secrets
        return trusting_host(context.console, lambda: find_sites(ssh, secrets, context.progress))
    if not context.line.words:
        raise InvalidInput(
            "Name a file to import or '-' for standard input, or use --ssh or --local."
        )
    name = context.line.words[0]
    return (
        import_text(stream_text(sys.stdin.buffer, MAX_SIZE)) if name == "-" else import_path(name)
    )


def _after_asking(context: Context, found: Import, saved: SavedSites) -> Import:
    console = context.console
    if new := [draft for draft in found.withheld if not saved.name_of(draft.profile)]:
        text = f"Cronloupe would run this whenever it opens the site:\n{commands_text(new)}\n"
        if context.dry_run or context.line.flag("yes"):
            console.log(text)
        elif not console.can_ask:
            console.write(f"{text}To allow that, import the file again with --yes.\n")
            return found.without_consent()
        elif not console.confirm(f"{text}Allow that?"):
            return found.without_consent()
    return found.with_consent()


def _import(context: Context) -> None:
    console, saved = context.console, SavedSites(ProfileStore().load())
    found = _after_asking(context, _found(context), saved)
    console.warnings(*found.notes)
    for problem in found.problems:
        console.alert(problem)
    drafts, left_out = [], len(found.problems)
    for draft in found.drafts:
        draft = replace(draft, profile=_labelled(draft.profile, context))
        profile, lacking = draft.profile, ", ".join(draft.missing)
        console.label = profile.name
        console.warnings(*draft.notes)
        if fault := why_unsavable(draft):
            console.alert(f"Skipped: it lacks {lacking}." if lacking else str(fault))
            left_out += 1
        elif name := saved.name_of(profile):
            console.log(f"Already saved as '{name}'.")
        else:
            place = f"{profile.database} at {address(profile)}".strip()
            console.log(f"{place}, without {lacking}" if lacking else place)
            drafts.append(draft)
    console.label = ""
    if left_out and not drafts:
        raise InvalidInput("No site was imported.")
    if context.dry_run:
        context.show_dry_run(f"Save {count(len(drafts), 'site')}")
        return
    _warn_of_keyring(context, save_many(drafts))
    imported = f"Imported {count(len(drafts), 'site')}"
    if left_out:
        raise InvalidInput(f"{imported}, and left out {left_out:,}.")
    console.success(f"{imported}.")


_DEMO = Option("demo", "The sample sites instead.")

COMMANDS = (
    Command(
        "site add",
        "Save a site, for --site and for the app.",
        _add,
        "NAME",
        options=(
            *_DESCRIBING,
            Option("url", "The site's address, if its siteurl does not lead to it.", "URL"),
            Option(
                "password-stdin", "Read the database or application password from standard input."
            ),
            *_LABELS,
            DRY_RUN,
        ),
        details="The password goes to the system keyring. It is taken from wp-config.php, from "
        "CRONLOUPE_DB_PASSWORD or CRONLOUPE_WP_PASSWORD, or from a prompt. With no keyring, a "
        "site that was added by its folder reads it from wp-config.php each time.",
        examples=(
            "site add blog --path=/var/www/blog",
            "site add shop --ssh=deploy@example.org/srv/shop --environment=production",
            "site add client --wp=https://admin@example.org",
            "site add staging --db=mysql://wp@127.0.0.1/staging --read-only",
        ),
    ),
    Command(
        "site list",
        "List the saved sites.",
        _list,
        options=(*LIST, _DEMO),
        other_options=FILTERS,
        details=f"Default fields: {', '.join(_DEFAULTS)}. Others: {', '.join(_OTHERS)}.",
        examples=("site list", "site list --environment=production --field=name"),
    ),
    Command(
        "site test",
        "Test each step of reaching a site. It changes nothing.",
        _test,
        "[NAME]",
        options=tuple(option for option in SITE if option.name != "network"),
        examples=("site test shop", "site test --all-sites"),
    ),
    Command(
        "site remove",
        "Forget saved sites and their passwords.",
        _remove,
        "NAME...",
        options=(Option("revoke", "Revoke application passwords in WordPress too."), DRY_RUN, YES),
        examples=("site remove staging",),
    ),
    Command(
        "site import",
        "Save the sites that a file describes, or those found here or on a server.",
        _import,
        "[FILE]",
        options=(
            Option("local", "Look for the sites of Local, DDEV, Herd, MAMP, XAMPP and Studio."),
            Option("ssh", "Look for sites on this server.", "TARGET"),
            *_LABELS,
            DRY_RUN,
            Option("yes", "Allow the PHP commands that the file names."),
        ),
        details="FILE is a wp-config.php, a WordPress folder, a .env file, a CSV list or an "
        "export; '-' is standard input. Sites that are saved already are passed over. A site for "
        "which the file names a PHP command is saved only if you allow that command.",
        examples=(
            "site import sites.csv --dry-run",
            "site import --local",
            "site import --ssh=deploy@example.org",
        ),
    ),
    Command(
        "site export",
        "Print saved sites as JSON, without their passwords.",
        _export,
        "[NAME...]",
        examples=("site export > sites.json",),
    ),
)

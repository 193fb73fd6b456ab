"""From the constants of a wp-config.php or a Bedrock .env to a draft."""

import re
from dataclasses import replace
from urllib.parse import quote, urlencode

from cronloupe_core.base.errors import InvalidInput
from cronloupe_core.base.profile import Environment, Profile, Secret, host_and_port
from cronloupe_core.base.text import printable, to_bytes, to_text
from cronloupe_core.fleet.importing.draft import SiteDraft, environment, site_name
from cronloupe_core.php.config import PREFIX, WpConfig, parse_db_host
from cronloupe_core.php.dotenv import read_dotenv
from cronloupe_core.php.source.functions import bedrock_value, call
from cronloupe_core.php.source.value import Value, joined
from cronloupe_core.store.validation import validated

REQUIRED = ("DB_NAME", "DB_USER", "DB_PASSWORD", "DB_HOST")

_SETTING = r"(?:name|user(?:name)?|pass(?:word)?|host(?:name)?)"
_PLACEHOLDER = re.compile(
    # The samples of WordPress and its translations, Bedrock, Pantheon and Docker's image.
    rf"\w+_(?:here|hier_einfuegen|aqui)|votre_\w+_de_bdd|database_{_SETTING}|example {_SETTING}"
    rf"|your[_ -](?:(?:db|database|mysql)[_ -]?{_SETTING}?|{_SETTING})"
    # What a deployment tool should have replaced.
    rf"|(?:\{{\{{|\$?\{{|%%?|<|__|@@|\[) ?[\w. -]*(?:{_SETTING}|db|database)"
    r" ?(?:\}\}?|%%?|>|__|@@|\])",
    re.IGNORECASE,
)
_REDIS_ELSEWHERE = ("CLUSTER", "SENTINEL", "SERVERS", "SHARDS", "CONFIG", "DISABLED")


def draft_from_config(
    config: WpConfig, fallback_name: str = "", uses_redis: bool | None = None
) -> SiteDraft:
    """`uses_redis` says whether the Redis drop-in is installed, where the folder shows it."""
    found = {name: config.text(name) for name in (*REQUIRED, PREFIX)}
    found = {n: v for n, v in found.items() if v is not None and not _is_placeholder(v)}
    missing = [n for n in REQUIRED if n not in found or (n in REQUIRED[:2] and not found[n])]
    if missing and config.syntax_error:
        raise InvalidInput(
            f"The PHP has a syntax error at {config.syntax_error}. Copy the whole file, and check "
            "that its quotes are plain ones."
        )
    if PREFIX in config.values and PREFIX not in found:
        missing.append(PREFIX)
    place = parse_db_host(found.get("DB_HOST") or "")
    url = site_url(config)
    profile = Profile(
        name=site_name(url, fallback_name, found.get("DB_NAME") or ""),
        host=place.host if "DB_HOST" in found else "",
        port=place.port or 3306,
        socket=place.socket,
        database=found.get("DB_NAME") or "",
        user=found.get("DB_USER") or "",
        prefix=found.get(PREFIX) or "",
        charset=(config.text("DB_CHARSET") or "").lower().replace("utf-8", "utf8"),
        is_wordpress_user="DB_USER" not in missing,
        url=_cron_address(config),
        environment=site_environment(config),
    )
    secrets = {}
    if (password := found.get("DB_PASSWORD")) is not None:
        secrets[Secret.DATABASE] = password
    if uses_redis is None:
        uses_redis = bool(config.text("WP_REDIS_HOST") or config.text("WP_REDIS_PATH"))
    if uses_redis and (redis := _redis(config)):
        profile = replace(profile, object_cache=redis[0])
        secrets |= {Secret.REDIS: redis[1]} if redis[1] else {}
    notes = _notes(config, missing)
    return SiteDraft(validated(profile, complete=False), secrets, tuple(missing), notes)


def site_url(config: WpConfig) -> str:
    return config.text("WP_HOME") or config.text("WP_SITEURL") or ""


def _cron_address(config: WpConfig) -> str:
    """A network ignores both constants."""
    url = config.text("WP_SITEURL") or config.text("WP_HOME") or ""
    is_usable = re.fullmatch(r"https?://[\w.-]+(:[0-9]{1,5})?(/[\w./~%-]*)?", url)
    return url if is_usable and not config.flag("MULTISITE") else ""


def site_environment(config: WpConfig) -> Environment:
    word = config.text("WP_ENVIRONMENT_TYPE") or config.text("WP_ENV") or ""
    return environment(word) or Environment.NONE


def _is_placeholder(value: str) -> bool:
    return len(value) < 80 and bool(_PLACEHOLDER.fullmatch(value))


def _notes(config: WpConfig, missing: list[str]) -> tuple[str, ...]:
    notes = [f"{name} depends on {why}." for name in missing if (why := config.depends_on(name))]
    if samples := [name for name in missing if _is_placeholder(config.text(name) or "")]:
        notes.append(f"There is only a placeholder for {', '.join(samples)}.")
    if config.unread and not missing:
        notes.append(f"These settings hold unless {config.unread.why} changes them.")
    return tuple(map(printable, notes))


def _redis(config: WpConfig) -> tuple[str, str] | None:
    """The address and password, if the settings are those of one server and all known."""
    if any(config.values.get(f"WP_REDIS_{name}") for name in _REDIS_ELSEWHERE):
        return None
    names = ("SCHEME", "HOST", "PORT", "PATH", "DATABASE", "USERNAME")
    defined = [name for name in names if f"WP_REDIS_{name}" in config.values]
    settings = {name: config.text(f"WP_REDIS_{name}") for name in defined}
    if None in settings.values():
        return None
    scheme, host, port, path, number, user = (settings.get(name) or "" for name in names)
    password = config.text("WP_REDIS_PASSWORD") or ""
    if isinstance(pair := config.values.get("WP_REDIS_PASSWORD"), dict):
        user, password = (to_text(v) if isinstance(v := pair.get(i), bytes) else "" for i in (0, 1))
    salt = config.text("WP_REDIS_PREFIX") or config.text("WP_CACHE_KEY_SALT")
    query = {"prefix": to_bytes(salt)} if salt else {}
    login = f"{quote(to_bytes(user), safe='')}@" if user else ""
    if not re.fullmatch("[0-9]{0,5}", port) or not re.fullmatch("[0-9]{0,5}", number):
        return None
    if scheme == "unix" or host.startswith("/"):
        url = f"unix://{login}{quote(to_bytes(path or host))}"
        query["db"] = to_bytes(number or "0")
    else:
        secure = scheme in ("tls", "rediss") or host.startswith("tls://")
        place = host_and_port(host.rpartition("://")[2] or "127.0.0.1", int(port or 6379))
        url = f"{'rediss' if secure else 'redis'}://{login}{place}/{number or 0}"
    return (f"{url}?{urlencode(query)}" if query else url), password


def draft_from_dotenv(text: str, fallback_name: str = "") -> SiteDraft:
    """As Bedrock reads it. Docker's WORDPRESS_DB_* names are understood too."""
    for_docker = bool(re.search(r"(?m)^WORDPRESS_DB_", text))
    variables = read_dotenv(text, for_docker=for_docker)
    plain = {name.removeprefix("WORDPRESS_"): value for name, value in variables.items()}
    values: dict[str, Value] = {
        name: to_bytes(value) if for_docker else bedrock_value(to_bytes(value))
        for name, value in plain.items()
    }
    for name, alias in (("DB_NAME", "DB_DATABASE"), ("DB_USER", "DB_USERNAME")):
        if alias in values:
            values.setdefault(name, values[alias])
    host = plain.get("DB_HOST") or ("" if "WORDPRESS_DB_NAME" in variables else "localhost")
    if host and plain.get("DB_PORT") and ":" not in host:
        host += f":{plain['DB_PORT']}"
    if host:
        values["DB_HOST"] = to_bytes(host)
    if prefix := plain.get("DB_PREFIX") or plain.get("TABLE_PREFIX"):
        values[PREFIX] = to_bytes(prefix)
    if url := plain.get("DATABASE_URL"):
        values |= _url_as_bedrock_splits_it(url)
    return draft_from_config(WpConfig(values), fallback_name)


def _url_as_bedrock_splits_it(url: str) -> dict[str, Value]:
    """Unlike most readers of a URL, Bedrock decodes nothing and ignores its options."""
    parts = call("parse_url", [to_bytes(url)])
    if not isinstance(parts, dict) or not re.match("mysql|maria", url, re.IGNORECASE):
        raise InvalidInput(
            "DATABASE_URL cannot be read as mysql://user:password@host:port/name. Give a password "
            "with / ? or # in DB_PASSWORD, along with DB_NAME, DB_USER and DB_HOST."
        )
    port = [b":", parts[b"port"]] if b"port" in parts else []
    return {
        "DB_NAME": call("substr", [parts.get(b"path"), 1]),
        "DB_USER": parts.get(b"user"),
        "DB_PASSWORD": parts.get(b"pass"),
        "DB_HOST": joined([parts[b"host"], *port]),
    }

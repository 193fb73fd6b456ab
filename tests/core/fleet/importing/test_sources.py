import contextlib
import json
import sqlite3
import tracemalloc

import pytest

from cronloupe_core.base.errors import InvalidInput
from cronloupe_core.base.profile import Environment, Secret, Ssh
from cronloupe_core.fleet.importing.sources import import_path, import_text

CSV = "name,host,port,database,user,password\nCafé,db,3307,shop,web,p$w\n"
ROW = {"name": "Café", "host": "db", "port": 3307, "database": "shop", "user": "web"}
CONFIG = (
    "define('DB_NAME', 'shop');\ndefine('DB_USER', 'web');\n"
    "define('DB_PASSWORD', 'p$w');\ndefine('DB_HOST', 'db:3307');\n"
)
SAME_SITE = [
    CSV,
    CSV.replace(",", ";").replace("\n", "\r\n"),
    CSV.replace(",", "\t").replace("\n", "\r"),
    CSV.replace(",", ", "),
    f"```csv\n{CSV}```\n",
    "// ours\n" + json.dumps({**ROW, "password": "p$w", "ssh": False}),
    "sep=;\nOur sites; all of them\n\n" + CSV.replace(",", ";") + ";;;;;\n\n",
    CSV.replace("3307", '"3,307.00"'),
    "Site Name,DB_HOST,DB Name,DB User,DB Password,Notes\nCafé,db:3307,shop,web,p$w,call first\n",
    "name,url\nCafé,mysql://web:p$w@db:3307/shop\n",
    json.dumps([{**ROW, "password": "p$w"}], indent=2),
    json.dumps({"sites": [{**ROW, "password": "p$w", "ssh": None}]}),
    '{"Café": {"db": {"host": "db:3307", "name": "shop", "user": "web", "password": "p$w"}}}',
    '["mysql://web:p$w@db:3307/shop"]',
    "mysql://web:p$w@db:3307/shop",
    "# ours\nmysql://web:p$w@db:3307/shop\n\n",
    CONFIG,
    f"<?php\n{CONFIG}\nif (cut_off(",
    "export DB_NAME=shop\r\nDB_USER = web # a\r\nDB_PASSWORD='p$w'\r\nH=db\nDB_HOST=\"${H}:3307\"",
    'DB_DATABASE=shop\nDB_USERNAME=web\nDB_PASSWORD="p\\$w"\nDB_HOST=db\nDB_PORT=3307',
    "DATABASE_URL='mysql://web:p$w@db:3307/shop'",
    "# Ours\rDATABASE_URL=mysql://web:p$w@db:3307/shop\r",
]


@pytest.mark.parametrize("encoding", [None, "utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("text", SAME_SITE, ids=range(len(SAME_SITE)))
def test_one_site_however_it_is_written(tmp_path, text, encoding):
    file = tmp_path / "picked"
    file.write_bytes(text.encode(encoding or "utf-8"))
    found = import_path(file) if encoding else import_text(text)
    (draft,) = found.drafts
    expected = ROW if "Caf" in text else {**ROW, "name": draft.profile.name}
    assert vars(draft.profile).items() >= expected.items()
    assert (draft.secrets, draft.missing, found.problems) == ({Secret.DATABASE: "p$w"}, (), ())


def test_a_bad_row_does_not_hide_the_others():
    found = import_text(
        "name,database,user,port,ssh,env,read-only,owner\n"
        "A,a,web,,me@box:22,Live,Yes,Kim\n"
        "B,b,web,many\n"
        "C,c,,\n"
        "D,d,web,,,,perhaps\n"
        "E,e,web,,,,,Kim,Sam\n"
    )
    first, second = found.drafts
    assert (first.profile.ssh, first.profile.read_only) == (Ssh("box", 22, "me"), True)
    assert first.profile.environment is Environment.PRODUCTION
    assert second.missing == ("user", "password")
    assert sorted(problem[:7] for problem in found.problems) == ["Line 3:", "Line 5:", "Line 6:"]
    assert found.notes == ("Not used: owner.",)


def test_pasted_text_cannot_read_this_computer(tmp_path, monkeypatch):
    monkeypatch.setenv("MINE", "private")
    (tmp_path / "mine").write_text("private")
    (draft,) = import_text(
        f"define('DB_NAME', getenv('MINE')); define('DB_USER', 'username_here');"
        f"define('DB_PASSWORD', file_get_contents('{tmp_path}/mine'));"
    ).drafts
    assert draft.missing == ("DB_NAME", "DB_USER", "DB_PASSWORD", "DB_HOST")
    assert draft.notes[0] == "DB_NAME depends on the environment variable MINE."


@pytest.mark.parametrize(
    ("line", "password"),
    [
        ("DB_PASSWORD=abc#def", "abc"),
        ("WORDPRESS_DB_PASSWORD=abc#def # Compose's", "abc#def"),
        ("DATABASE_URL=mysql://web:a%40b@c@db/shop?reconnect=true&x=1", "a%40b@c"),
        ("DB_PASSWORD=ignored\nDATABASE_URL=mysql://web@db/shop", ""),
        *((f"DB_PASSWORD='{real}'", real) for real in ("password", "changeme", "<x9>", "007a")),
        ("DB_PASSWORD=007", "7"),
        ("WORDPRESS_DB_PASSWORD=007", "007"),
        *(
            (f"DB_PASSWORD='{sample}'", None)
            for sample in (
                *("database_password", "passwort_hier_einfuegen", "your_db_password"),
                *("{{ db_password }}", "${DB_PASS}", "%%PASSWORD%%", "<password>"),
            )
        ),
    ],
)
def test_the_password_of_a_dotenv(line, password):
    (draft,) = import_text(f"DB_NAME=shop\nDB_USER=web\n{line}").drafts
    assert draft.secrets.get(Secret.DATABASE) == password


@pytest.mark.parametrize("filler", ["\n", " \r\n", ",,,\n"])
def test_blank_lines_take_no_memory(filler):
    blank = filler * 100_000
    text = blank + CSV.replace("\n", f"\n{blank}") + "a,db,many\n"
    tracemalloc.start()
    found = import_text(text)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (len(found.drafts), found.problems[0][:12]) == (1, "Line 300003:")
    assert peak < 4 * len(text)


def test_a_configuration_outside_its_site_gets_no_folder(tmp_path):
    (tmp_path / "wp-config.php").write_text(f"<?php {CONFIG}")
    assert import_path(tmp_path / "wp-config.php").drafts[0].profile.path == ""
    (tmp_path / "wp-load.php").touch()
    assert import_path(tmp_path / "wp-config.php").drafts[0].profile.path == tmp_path.as_posix()


def test_a_sqlite_file(tmp_path):
    file = tmp_path / "blog/wp-content/database/.ht.sqlite"
    file.parent.mkdir(parents=True)
    with contextlib.closing(sqlite3.connect(file)) as database:
        database.execute("CREATE TABLE wp_options (option_name)")
    (draft,) = import_path(file).drafts
    assert (draft.profile.name, draft.profile.sqlite_file) == ("blog", str(file))


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "No site was recognised"),
        (b"\x89PNG\r\n\x1a\n\x00\x00", "No site was recognised"),
        (b"PK\x03\x04", "Save it as CSV"),
        (b"name,host\n", "no sites"),
        (b'name,host\na,"db\nb,db\n', "Check the quotes"),
        (b'[{"name": "a",}]', "line 1, column"),
        (b"[1, null, [2]]", "Site 1"),
        (b"[" * 100_000, "nested too deeply"),
        (b'{"version": 2, "sites": []}', "newer Cronloupe"),
        ("<?php define(‘DB_NAME’, ‘a b’);".encode(), "syntax error at line 1"),
        (b"DB_NAME=a\nDB_HOST='db", "DB_HOST cannot be read"),
        (b"DB_A=aaaaaaaa\n" + b"DB_A=${DB_A}${DB_A}\n" * 40, "grow too long"),
        (b"name,host\n" + b"a,b\n" * 20_001, "more than 20,000 sites"),
        (b"name,host\n" + b"," * 1_000_001, "too many cells"),
        (b"x" * 10_000_001, "larger than 10.0 MB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_refused(tmp_path, data, cause):
    (tmp_path / "picked").write_bytes(data)
    with pytest.raises(InvalidInput, match=cause):
        import_path(tmp_path / "picked")

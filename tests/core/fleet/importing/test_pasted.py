import random
import shlex
from contextlib import suppress

import pytest

from cronloupe_core.base.errors import InvalidInput
from cronloupe_core.base.progress import Progress
from cronloupe_core.fleet.importing.draft import Import
from cronloupe_core.fleet.importing.pasted import import_pasted

NAMES = ("shop", "Zoë's blog", "news")


@pytest.fixture
def folders(tmp_path):
    for name in NAMES:
        (tmp_path / name).mkdir()
        (tmp_path / name / "wp-load.php").touch()
        (tmp_path / name / "wp-config.php").write_text(
            f"<?php define('DB_NAME', 'db{len(name)}{name[0]}'); define('DB_USER', 'u');"
            "define('DB_PASSWORD', 'p'); define('DB_HOST', 'h'); $table_prefix = 'wp_';"
        )
    return [tmp_path / name for name in NAMES]


def read(text, searches=None):
    def search(*account):
        searches.append(account)
        return Import(())

    return import_pasted(text, Progress(), search)


def databases(found):
    return sorted(draft.profile.database for draft in found.drafts), found.problems


@pytest.mark.posix
@pytest.mark.parametrize(
    "spell",
    [
        lambda paths: "\n".join(map(str, paths)),
        lambda paths: "\ufeff" + "".join(f'"{path}"\r\n' for path in paths),
        lambda paths: "# Mine\n\n" + "\n\n".join(f"- {path}/\xa0" for path in paths),
        lambda paths: ",\n".join(f"“{path}/wp-config.php”" for path in paths),
        lambda paths: "\n".join(path.as_uri() for path in paths),
        lambda paths: shlex.join(map(str, paths)),
        lambda paths: " ".join(str(p).replace(" ", "\\ ").replace("'", "\\'") for p in paths),
        lambda paths: "\n".join(map(str, paths * 2)),
        lambda paths: str(paths[0].parent),
    ],
)
def test_folders_as_people_paste_them(folders, spell):
    assert databases(read(spell(folders))) == (["db10Z", "db4n", "db4s"], ())


def test_kinds_can_be_mixed_and_a_bad_line_is_named_without_its_password(folders):
    lines = [
        str(folders[0]),
        "mysql://u:hunter2@h/other",
        "example.com/wp-admin, https://two.example",
        "mysql://u:hunter2@h/a/b",
        str(folders[0].parent / "gone"),
    ]
    found = read("\n".join(lines))
    assert [d.profile.database or d.profile.url for d in found.drafts] == [
        *("db4s", "other", "https://example.com", "https://two.example")
    ]
    assert [problem[:7] for problem in found.problems] == ["Line 4:", "Line 5:"]
    assert "hunter2" not in str(found.problems)


@pytest.mark.parametrize(
    ("text", "account"),
    [
        ("ann@box.example", ("ann@box.example", "")),
        ("ann@box.example:2222", ("ann@box.example:2222", "")),
        ("ann@box.example:/var/www/a b", ("ann@box.example", "/var/www/a b")),
        ("ann@box:~/www", ("ann@box", "~/www")),
        ("sftp://ann@box:22/srv", ("ann@box:22", "/srv")),
        ("$ ssh -p 22 -i 'my key' box", ("$ ssh -p 22 -i 'my key' box", "")),
    ],
)
def test_an_ssh_login_is_searched(text, account):
    searches = []
    read(text, searches)
    assert searches == [account]


@pytest.mark.parametrize(
    "text",
    [
        "https://admin@example.com",
        "mysql://u:p@h/a\nmysql://u:p@h/b",
        "name,host,database,user\nann@box,h,d,u",
        "<?php\n/*\nann@box\n/x\n*/\ndefine('DB_NAME', 'd');",
        "DB_NAME=d\nDB_USER=u\nann@box",
    ],
)
def test_what_only_looks_like_a_login_or_a_path_is_not_searched(text):
    searches = []
    assert read(text, searches).drafts
    assert searches == []


def test_any_text_gives_sites_or_a_clear_error(tmp_path):
    dice = random.Random(1)
    parts = [*"'\" \n\\@:,~\0", f"{tmp_path}/x", "file:", "ssh ", "a.com", "https://", "C:", "é"]
    for _ in range(1500):
        text = "".join(dice.choices(parts, k=dice.randint(0, 7)))
        with suppress(InvalidInput):
            found = read(text.replace("~", "~nobody-here"), [])
            assert all(problem.endswith((".", "?")) for problem in found.problems), text

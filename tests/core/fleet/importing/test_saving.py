import json
from dataclasses import replace

import pytest

from cronloupe_core.base.profile import Profile, Ssh
from cronloupe_core.cli.console import Console
from cronloupe_core.fleet.importing.draft import commands_text
from cronloupe_core.fleet.importing.saving import SavedSites
from cronloupe_core.fleet.importing.sources import import_text

SSH = Ssh("box", 22, "deploy")
SHOP = Profile("Shop", database="shop", user="web", prefix="wp_", ssh=SSH)


@pytest.mark.parametrize(
    ("changes", "is_saved"),
    [
        ({"name": "Other", "group": "Acme", "url": "https://shop.test"}, True),
        ({"ssh": replace(SSH, host="BOX", key_file="~/key")}, True),
        ({"prefix": ""}, True),
        ({"prefix": "old_"}, False),
        ({"user": "branch"}, False),
        ({"port": 3307}, False),
        ({"ssh": None}, False),
        ({"ssh": replace(SSH, port=2222)}, False),
        ({"ssh": replace(SSH, user="staging")}, False),
        ({"ssh": replace(SSH, jump="gate")}, False),
    ],
)
def test_what_counts_as_already_saved(changes, is_saved):
    assert SavedSites([SHOP]).name_of(replace(SHOP, **changes)) == ("Shop" if is_saved else None)


@pytest.mark.parametrize(
    ("more", "shown"),
    [
        ({"php": "sudo php"}, "sudo php\n    on this computer (a)"),
        ({"php": f"php{' ' * 600}-r x", "ssh": "box"}, "php -r x\n    on box (a)"),
        ({"path": "site"}, "php (which runs the code in site)\n    on this computer (a)"),
        ({"path": "//pc/wp"}, "php (which runs the code in //pc/wp)\n    on this computer (a)"),
        ({"php": "php", "path": "/var/www"}, ""),
        ({"path": "public_html", "ssh": "box"}, ""),
    ],
)
def test_a_site_with_a_command_is_withheld_until_it_is_allowed(more, shown):
    found = import_text(json.dumps([{"database": "a", "user": "web", **more}]))
    assert commands_text(found.withheld) == shown
    assert len(found.drafts) == len(found.without_consent().drafts) == (0 if shown else 1)
    assert len(found.with_consent().drafts) == 1


@pytest.fixture
def listed(tmp_path):
    (tmp_path / "sites.csv").write_text("name,database,user,php\nA,a,web,\nB,b,web,sudo php\n")
    return tmp_path / "sites.csv"


def test_without_a_terminal_a_command_needs_yes(cli, listed):
    done = cli("site import --quiet", listed)
    assert (done.code, "sudo php" in done.out, "--yes" in done.out) == (1, True, True)
    assert cli("site list --field=name").ok == "A\n"
    assert "sudo php" in cli("site import --yes", listed).ok
    assert "sudo php" in cli("site export B").ok
    assert cli("site import", listed).ok.count("Already saved") == 2


@pytest.mark.parametrize(("answer", "names"), [(True, "A\nB\n"), (False, "A\n")])
def test_a_terminal_is_asked_about_a_command(cli, listed, monkeypatch, answer, names):
    asked = []
    monkeypatch.setattr("cronloupe_core.cli.console.is_terminal", lambda _: True)
    monkeypatch.setattr(Console, "confirm", lambda _, question: asked.append(question) or answer)
    cli("site import", listed)
    assert "sudo php\n    on this computer (B)" in asked[0]
    assert cli("site list --field=name").ok == names

import pytest

from cronloupe_core.base.errors import InvalidInput
from cronloupe_core.cli.line import split
from cronloupe_core.cli.line_check import checked
from cronloupe_core.cli.registry import find_command
from cronloupe_core.cli.wp_cli_config import with_configured_site


def parsed(words):
    line = split(words.split())
    return checked(line, find_command(line.words))


@pytest.fixture
def chosen(tmp_path, monkeypatch):
    monkeypatch.setenv("WP_CLI_CONFIG_PATH", str(tmp_path / "global.yml"))
    monkeypatch.chdir(tmp_path)

    def choose(text, words=""):
        (tmp_path / "wp-cli.yml").write_bytes(text.encode())
        return with_configured_site(parsed(f"event list {words}")).options

    return choose


@pytest.mark.parametrize(
    "text",
    [
        "@live:\n\tssh: me@box/srv\n\turl: a.test\n",
        "\ufeff---\r\n@live: # ours\r\n    ssh: 'me@box/srv'\t\r\n\r\n  url: a.test# main\r\n",
        "@live:\r  ssh:\tme@box/srv\r  url: >\r    a.test\r",
        '"@live": {ssh: "me@box/srv", url: a.test}',
        "aliases:\n  live:\n    ssh: ssh:me@box/srv\n    url: a.test\n    user: 1\n",
        "@base: &base\n  url: a.test\n@live:\n  <<: *base\n  ssh: me@box/srv\n",
        'url: b.test\nx: "C:\\sites"\ny: %z\nconfig create:\n  extra-php: |\n    path: no\n'
        "@live:\n  ssh: me@box/srv\n  url: a.test\n@all:\n- @live\n",
    ],
)
def test_an_alias_however_wp_cli_allows_it_to_be_written(chosen, text):
    assert chosen(text, "@live") == {"ssh": "me@box/srv", "url": "a.test"}


def test_inherited_settings_are_relative_to_their_own_file(chosen, tmp_path):
    (tmp_path / "shared").mkdir()
    (tmp_path / "shared/base.yml").write_text("path: wp\nurl: old.test\n@dev:\n  path: dev\n")
    text = "url: new.test\n_:\n  merge: true\n  inherit: shared/base.yml\n"
    assert chosen(text) == {"path": str(tmp_path / "shared/wp"), "url": "new.test"}
    assert chosen(text, "@dev") == {"path": str(tmp_path / "shared/dev")}
    assert chosen(text, "@saved") == {"site": "saved"}
    assert chosen("_: {inherit: absent.yml}\nurl: a.test") == {"url": "a.test"}


def test_a_local_path_is_not_taken_to_a_server(chosen, tmp_path):
    assert chosen("path: web/wp", "--ssh=box/srv") == {"ssh": "box/srv"}
    (tmp_path / "global.yml").write_text("path: /home/me/wp")
    assert chosen("ssh: box/srv") == {"ssh": "box/srv"}
    assert chosen("@a:\n ssh: box/srv\n path: web/wp", "@a")["path"] == "/srv/web/wp"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("_:\n  inherit: wp-cli.yml", "inherits from itself"),
        ("@a:\n  - @b\n  - @c", "group"),
        ("\n" * 1_000_001, "larger than the limit"),
    ],
    ids=range(3),
)
def test_a_site_that_cannot_be_followed_is_refused(chosen, text, cause):
    with pytest.raises(InvalidInput, match=cause):
        chosen(text, "@a")


@pytest.mark.parametrize("setting", ["ssh: docker:web", "http: https://a.test"])
def test_other_ways_to_a_site_are_refused_only_where_they_are_needed(chosen, cli, setting):
    chosen(setting)
    assert "no SSH server" in cli("event list").error
    assert "No saved site" in cli("site test shop").error


@pytest.mark.parametrize(
    "settings", ["ssh: -oProxyCommand=id", "ssh: a$(id)@box", "ssh: box\n proxyjump: '[::1%`id`]'"]
)
def test_no_ssh_setting_can_hold_a_command(chosen, cli, settings):
    chosen(f"@a:\n {settings}")
    assert cli("event list @a").error.startswith(("Error: Give the ", "Error: An SSH user"))


@pytest.mark.parametrize("words", ["@a event run x", "event @a run x", "cron event run x @a"])
def test_a_site_is_named_anywhere_on_the_line(words):
    line = parsed(words)
    assert (line.words, line.options) == (["x"], {"site": "@a"})


def test_what_starts_with_an_at_sign_and_is_no_site():
    assert parsed("event schedule x @1900000000 @a").words == ["x", "@1900000000"]
    assert parsed("event run -- @hook").words == ["@hook"]
    assert parsed("site remove @odd").words == ["@odd"]
    for words in ("@a event run x @b", "event run x @b --site=a"):
        with pytest.raises(InvalidInput, match="either"):
            parsed(words)


def test_a_group_goes_before_the_configured_site(chosen, cli):
    assert chosen("url: a.test") == {"url": "a.test"}
    group = cli("site list --demo --field=group").ok.splitlines()[0]
    assert "email" in cli("alerts status --demo", f"--group={group}").ok
    assert "either --group or --url" in cli("alerts status --group=a --url=a.test").error

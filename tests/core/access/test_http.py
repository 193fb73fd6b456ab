"""Run over HTTP, against nginx and PHP-FPM."""

import socket

import pytest

from cronloupe_core.access.transport.http import cron_url
from cronloupe_core.base.profile import Secret
from cronloupe_core.model.result import ItemState
from cronloupe_core.site import Site
from tests.core.doing import run_now
from tests.lab.certificates import make_certificates


@pytest.fixture
def run(wordpress):
    wordpress.schedule("probe_ok")

    def run_probe(password=None, **overrides):
        wordpress.secret_values[Secret.HTTP] = password
        profile = wordpress.profile(is_wordpress_user=True, **overrides)
        row, fired = wordpress.option("cron"), len(wordpress.fired())
        with Site(profile, wordpress.secrets) as site:
            (outcome,) = run_now(
                site, [e for e in site.snapshot().events if e.hook == "probe_ok"]
            ).items
        assert len(wordpress.fired()) - fired == (outcome.state is ItemState.RAN)
        assert wordpress.option("cron") == row
        assert wordpress.option("_transient_doing_cron") is None
        return outcome

    return run_probe


def test_a_redirect_to_https_with_basic_authentication(wordpress, run, monkeypatch):
    server = wordpress.serve(fpm=True, tls=True, redirect=True, basic_auth=("ann", "sésame"))
    assert "certificate of 127.0.0.1 is not trusted" in run().detail
    monkeypatch.setenv("SSL_CERT_FILE", str(server.certificates.ca_file))
    assert "HTTP 401. It is behind basic authentication. Enter the HTTP user" in run().detail
    assert "The password was not sent" in run("sésame", http_user="ann").detail
    wrong = run("hunter2", http_user="ann", url=wordpress.url).detail
    assert ("turned down the password of ann" in wrong, "hunter2" in wrong) == (True, False)
    assert run("sésame", http_user="ann", url=wordpress.url).state is ItemState.RAN
    assert wordpress.fired()[0].sapi == "fpm-fcgi"


def test_the_password_does_not_follow_a_redirect_to_another_server(wordpress, run):
    server = wordpress.serve(fpm=True, redirect=302, basic_auth=("ann", "secret"))
    moved = run("secret", http_user="ann", url=wordpress.url)
    assert "not sent on to another address" in moved.detail
    assert run("secret", http_user="ann", url=server.url).state is ItemState.RAN


def test_a_network_gets_the_password_only_at_the_address_that_was_entered(make_wordpress, fleet):
    wordpress = make_wordpress(multisite=True)
    wordpress.serve(fpm=True, basic_auth=("ann", "secret"))
    wordpress.secret_values[Secret.HTTP] = "secret"
    wordpress.schedule("probe_ok", blog=2)
    for number, url in enumerate(["", "http://staging.invalid", wordpress.url]):
        profile = wordpress.profile(id=str(number), http_user="ann", url=url)
        second = fleet.members(fleet.open(profile, wordpress.secrets))[1]
        run_now(second, [event for event in second.snapshot().events if event.hook == "probe_ok"])
        assert len(wordpress.fired()) == (url == wordpress.url)


def test_a_redirect_that_drops_the_query_still_starts_the_run(wordpress, run):
    wordpress.serve(fpm=True, rules="rewrite ^/old/ /wp-cron.php? permanent;")
    assert run(url=f"{wordpress.url}/old/").state is ItemState.RAN


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ("deny all;", "HTTP 403. A firewall or security plugin"),
        ("add_header cf-mitigated challenge always; return 403;", "Cloudflare shows a challenge"),
        ("return 404;", "HTTP 404. Check that the URL"),
        ("return 302 /wp-login.php;", "/wp-login.php, which is not wp-cron.php"),
        ("return 302 /wp-cron.php;", "redirects in a circle"),
    ],
)
def test_a_refusal_is_explained(wordpress, run, rules, message):
    wordpress.serve(fpm=True, rules=rules)
    assert message in run().detail


@pytest.mark.parametrize(
    ("flaw", "message"),
    [({"expired": True}, "has expired"), ({"names": ["shop.test"]}, "not valid for '127.0.0.1'")],
)
def test_a_bad_certificate_is_explained(wordpress, run, tmp_path, monkeypatch, flaw, message):
    certificates = make_certificates(tmp_path, **flaw)
    monkeypatch.setenv("SSL_CERT_FILE", str(certificates.ca_file))
    assert message in run(url=wordpress.serve(fpm=True, tls=certificates).url).detail


def test_a_server_that_is_down_or_has_no_tls_is_explained(wordpress, run):
    assert "that the site is up" in run().detail
    wordpress.serve(fpm=True)
    assert "offers no usable TLS" in run(url=wordpress.url.replace("http", "https")).detail


def test_an_unknown_host_name_is_explained(run, monkeypatch):
    resolve = socket.getaddrinfo

    def only_loopback(host, *arguments, **options):
        if host != "127.0.0.1":
            raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
        return resolve(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", only_loopback)
    monkeypatch.setenv("no_proxy", "*")
    assert "shop.invalid was not found in the DNS" in run(url="https://shop.invalid").detail


@pytest.mark.parametrize("ending", ["", "/", "/?a=b#c", "/wp-cron.php?doing_wp_cron", "/ "])
def test_the_url_may_be_typed_in_several_ways(ending):
    assert cron_url(f"https://shop.test/a%2Fb{ending}") == "https://shop.test/a%2Fb/wp-cron.php"

"""Settings of the site's PHP that change the bytes of an event's arguments."""

import json

import pytest

from cronloupe_core.model.cron.edits import AddEvent
from cronloupe_core.php.values import encode
from tests.core.model.cron.rows import FUTURE

NUMBERS = [0.1, 0.5, 2.0, 1e15, 1e20, 1e-7, 0.123456789012345]


@pytest.mark.parametrize("digits", [-1, 14, 17, 100])
def test_a_float_is_refused_only_where_wordpress_could_not_remove_it(wordpress, cli, digits):
    wordpress.add_mu_plugin(f"ini_set('serialize_precision', '{digits}');")
    spelt = wordpress.php("return array_map(fn ($n) => serialize((float) $n), $input);", NUMBERS)
    for number, by_php in zip(NUMBERS, spelt, strict=True):
        arguments = f"--args-json={json.dumps([number])}"
        done = cli("event schedule mine +1hour", arguments, f"--path={wordpress.path}")
        if by_php.encode() == encode(number):
            assert done.ok
        else:
            assert "serialize_precision" in done.error
    wordpress.php(
        """foreach (_get_cron_array() as $time => $hooks) {
            foreach ($hooks['mine'] ?? [] as $event) {
                wp_unschedule_event($time, 'mine', $event['args']);
            }
        }"""
    )
    assert wordpress.events("mine") == []


def test_php_is_asked_for_the_charset_that_an_ascii_site_does_not_show(make_wordpress, open_site):
    wordpress = make_wordpress(charset="latin1", column_charset="utf8mb4")
    for table, text in (("options", "option_value"), ("posts", "post_content")):
        wordpress.sql(f"DELETE FROM wp_{table} WHERE LENGTH({text}) != CHAR_LENGTH({text})")
    site = open_site(wordpress, path=str(wordpress.path))
    site.apply(AddEvent("mine", FUTURE, args=encode(["café"])))
    assert [event.args for event in wordpress.events("mine")] == [["café"]]

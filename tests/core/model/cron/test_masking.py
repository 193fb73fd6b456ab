import random

import pytest

from cronloupe_core.model.cron.arguments import plain_args
from cronloupe_core.model.cron.event import new_event
from cronloupe_core.model.cron.masking import hooks_with_secrets, masked
from cronloupe_core.php.values import encode

VALUE = "Zq7Lm2Xw5Rt4Bn6Vc3Kd2Hs7Jf5Gy4Pa"
SECRET = [
    *({name: VALUE} for name in ("password", "DB_PASS", "apiKey", "client_secret", "access-token")),
    {"smtp": {"secret_key": f'é";}} {VALUE}'}},
    f"https://example.test/feed?page=2&key={VALUE}&x=1",
    f"sftp://ann:{VALUE}@example.test/",
    f'{{"token": "{VALUE}"}}',
    f"Bearer {VALUE}",
    *(start + VALUE for start in ("sk_" + "live_", "whsec" + "_", "ghp" + "_", "xoxb" + "-")),
    encode({"password": VALUE}).decode(),
]
HARMLESS = [
    {"cache_key": VALUE, "key": VALUE, "token_count": "12345", "bypass": "always"},
    {"password": "", "token": 12345678, "secretary": "Ann Lee"},
    "reset_password",
    "task_test_something_long",
    "https://example.test:8080/@ann?monkey=business",
    "ann@example.test",
    VALUE,
]


@pytest.mark.parametrize("argument", SECRET)
def test_a_secret_is_starred_and_the_rest_still_reads(argument):
    before, hidden, after = plain_args(masked(encode([7, argument, "tail"])))
    assert (before, after) == (7, "tail")
    assert VALUE[:6] not in str(hidden)
    assert "****" in str(hidden)


@pytest.mark.parametrize("argument", HARMLESS)
def test_other_arguments_are_left_alone(argument):
    args = encode([argument])
    assert masked(args) is args


def test_the_search_of_a_whole_row_agrees_with_masking():
    chance = random.Random(6)
    by_hook = {
        f"hook{number}": [
            new_event(1, "", encode(chance.sample(SECRET + HARMLESS * 20, chance.randrange(3))))
            for _ in range(chance.randrange(1, 4))
        ]
        for number in range(300)
    }
    expected = [h for h, events in by_hook.items() if any(masked(e.args) != e.args for e in events)]
    assert 20 < len(expected) < 200
    assert hooks_with_secrets(by_hook) == expected

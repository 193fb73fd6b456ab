import json
import random
import time
from urllib.parse import quote_plus

import pytest

from cronloupe_core.model.cron.arguments import plain_args
from cronloupe_core.model.cron.event import new_event
from cronloupe_core.model.cron.masking import hooks_with_secrets, masked, masked_text
from cronloupe_core.model.history.run_details import stored_details
from cronloupe_core.php.values import decode, encode

VALUE = "Zq7Lm2Xw5Rt4Bn6Vc3Kd2Hs7Jf5Gy4Pa"
SECRET = [
    *({name: VALUE} for name in ("password", "DB_PASS", "apiKey", "client_secret", "access-token")),
    {"app_key": VALUE},
    {"smtp": {"secret_key": f'é";}} {VALUE}'}},
    f"https://example.test/feed?page=2&key={VALUE}&x=1",
    f"sftp://ann:{VALUE}@example.test/",
    f'{{"token": "{VALUE}"}}',
    f"Bearer {VALUE}",
    f"call(['api_key' => '{VALUE}']);",
    *(start + VALUE for start in ("sk_" + "live_", "whsec" + "_", "ghp" + "_", "xoxb" + "-")),
    encode({"password": VALUE}).decode(),
]
HARMLESS = [
    {"cache_key": VALUE, "key": VALUE, "token_count": "12345", "bypass": "always"},
    {"password": "", "token": 12345678, "secretary": "Ann Lee"},
    "reset_password",
    ["https://example.test/?token=", "next"],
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


def test_masked_arguments_always_parse():
    chance = random.Random(1)
    parts = ["token", "=", "=>", " ", "'", '"', '":', ";", "abcd", "é", ":", "://", "@", "\n"]
    for _ in range(3000):
        first, key, value, last = (
            "".join(chance.choices(parts, k=chance.randrange(7))) for _ in range(4)
        )
        assert len(decode(masked(encode([first, {key: value}, last])))) == 3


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


@pytest.mark.parametrize(
    "text",
    [
        "GET https://a.test/v1?page=2&api_key=§&x=1 failed",
        "https://a.test/?sig=§&x=1",
        "url=https%3A%2F%2Fa.test%2F%3Ftoken%3D§ failed",
        "mysql://ann:§@db.test/shop",
        "mysql://ann:§@§@db.test/shop",
        "redis://:§/§@cache.test",
        r'{"url":"https:\/\/ann:§@a.test\/"}',
        "cut short at ftp://ann:§",
        "Authorization: Basic §==",
        "sent Bearer § twice",
        "X-Api-Key: § failed",
        "Ocp-Apim-Subscription-Key: §",
        "https://a.test/wp-json/wc/v3?consumer_key=§&consumer_secret=§",
        "AccountName=shop;AccountKey=§",
        "https://a.test/orders.json?auth=§",
        "https://§@a.test/repo.git",
        "https://api.telegram.org/bot123456:§/sendMessage",
        "Incorrect API key provided: §.",
        "Wrong password: sunshine§",
        "DB_PASSWORD=ab&§<§ php",
        '{"password" : "two § \\" §", "user": "ann"}',
        r'"body": "{\"client_secret\":\"§\"}"',
        "{&quot;token&quot;:&quot;§&quot;}",
        "array ( 'api_key' => 'a §', )",
        "Array\n(\n    [secret] => §\n)",
        '["password"]=>\n  string(32) "§"',
        r'["password"]=>\n  string(32) "§"',
        'a:1:{s:5:"token";s:32:"§";}',
        "define('DB_PASSWORD', '§');",
        "$token = '§';",
        "<password>§</password>",
        "mysqldump --password § shop",
        "Set-Cookie: session=§; path=/",
        "İ\udcff é token=§",
    ],
)
def test_a_secret_in_a_message_is_starred(text):
    hidden = masked_text(text.replace("§", VALUE))
    assert VALUE[:6] not in hidden
    assert hidden.startswith(text[:5])
    assert masked_text(hidden) == hidden


def test_the_rest_of_a_message_still_reads():
    text = (
        f"GET https://ann:{VALUE}@a.test/?api_key={VALUE}&to=a@b.test gave {{'token': '{VALUE}'}}"
    )
    assert masked_text(text) == (
        "GET https://ann:****@a.test/?api_key=****&to=a@b.test gave {'token': '****'}"
    )


@pytest.mark.parametrize(
    "text",
    [
        "Access denied for user 'ann'@'localhost' (using password: YES). Check the password.",
        "Invalid token: expired. Unexpected token: < in JSON",
        'Undefined array key "token" in /srv/token.php:12',
        "Call to undefined method Shop\\Token::verify() at $token->id",
        "https://example.test:8080/@ann?monkey=business, or http://a.test:80",
        "cache_key=abcdef bypass=always token_count=12345 second pass: 3 items",
        "",
    ],
)
def test_other_messages_are_left_alone(text):
    assert masked_text(text) == text


def test_a_jobs_own_secrets_are_starred_however_it_words_them():
    secret = "open sesame/é and more"
    args = encode([{"user": "annie", "password": secret}])
    text = f"annie with {secret}, {quote_plus(secret)}, {json.dumps(secret)}"
    assert masked_text(text, args) == 'annie with ****, ****, "****"'


@pytest.mark.parametrize(
    "unit", ["://a:", "://a:b@", "token='\\", "token ", "pass:\\n", "eyj", "@"]
)
def test_masking_a_message_takes_linear_time(unit):
    began = time.process_time()
    masked_text("://a:b" + unit * (300_000 // len(unit)), encode([{"token": unit * 4}]))
    assert time.process_time() - began < 2


def test_a_recorded_error_with_half_a_character_is_still_read_and_masked():
    stored = json.dumps({"error": {"message": f"Cut \ud83d at token={VALUE}"}})
    assert stored_details(stored).error.text == "Cut \ufffd at token=****"

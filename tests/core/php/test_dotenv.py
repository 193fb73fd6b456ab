import random

from cronloupe_core.base.errors import InvalidInput
from cronloupe_core.php.dotenv import read_dotenv

ASK_PHPDOTENV = """
require_once 'Dotenv/autoload.php';
return array_map(function ($text) {
    try { return Dotenv\\Dotenv::parse($text)['DB_X']; } catch (Exception) { return null; }
}, $input);
"""


def test_agrees_with_phpdotenv(php):
    rng = random.Random(2)
    pieces = [*"ab1 #'\"\\$n=é%\t", "${A}", "${NONE}", "\\\\", '\\"', "\\$", "\\n"]
    texts = ['DB_X="two\r\nlines"', 'B="a\nDB_X=no\n"\nDB_X=yes', "DB_X=1\n# DB_X=2\n'DB_X'=3"]
    for _ in range(3000):
        quote = rng.choice(["", "'", '"'])
        value = quote + "".join(rng.choices(pieces, k=rng.randrange(5))) + quote
        start = rng.choice(["DB_X=", "export DB_X=", "  DB_X = "])
        texts.append(f"A='one $'\n{start}{value}{rng.choice(['', ' # note', '#x', ' '])}\n")
    expected = php(ASK_PHPDOTENV, texts)
    assert sum(value is not None for value in expected) > 1500
    for text, value in zip(texts, expected, strict=True):
        try:
            ours = read_dotenv(text)["DB_X"]
        except InvalidInput:
            ours = None
        # Where phpdotenv gives no value, the site does not run, and any answer will do.
        assert value is None or ours == value, text

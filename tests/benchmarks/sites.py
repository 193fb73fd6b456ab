"""Sites with as many events as a benchmark asks for."""

import contextlib
import os

from cronloupe_core.model.cron.row import read_row
from cronloupe_core.store.history_file import history_file

SIZES = [int(size) for size in os.environ.get("CRONLOUPE_BENCH_SIZES", "50 5000 50000").split()]

# A fifth belong to `probe_bulk`; the rest to 60 other hooks. One in six recurs.
_FILL = """
[$size, $seed] = $input;
mt_srand($seed);
$row = _get_cron_array();
for ($n = array_sum(array_map(fn ($hooks) => count($hooks), $row)); $n < $size; $n++) {
    $args = [
        [$n],
        ["https://shop.example/product/$n?ref=" . dechex(mt_rand())],
        [$n, 'Zoë Müller', mt_rand() / 1000],
        [['order' => $n, 'items' => [mt_rand(1, 99), mt_rand(1, 99)], 'retry' => false]],
    ][mt_rand(0, 3)];
    $entry = mt_rand(0, 5) ? ['schedule' => false, 'args' => $args]
        : ['schedule' => 'daily', 'args' => $args, 'interval' => 86400];
    $hook = $n % 5 ? 'plugin_job_' . mt_rand(1, 60) : 'probe_bulk';
    $row[time() + mt_rand(7200, 30 * 86400)][$hook][md5(serialize($args))] = $entry;
}
ksort($row);
_set_cron_array($row);
"""


def stop_watching():
    """Otherwise Cronloupe takes a row that is put back between turns for a lost change."""
    with history_file() as file:
        file.execute("UPDATE changes SET is_watched = 0")


@contextlib.contextmanager
def filled(lab, size, seed, **options):
    """The site has `restore()`, which puts the row back as it was made."""
    with lab.wordpress(constants={"WP_MEMORY_LIMIT": "4G"}, **options) as wordpress:
        wordpress.php(_FILL, [size, seed])
        wordpress.php("update_option('greeting', ['Grüße']);")
        row = wordpress.option("cron")
        wordpress.size = len(read_row(row).events)
        assert wordpress.size > 0.99 * size

        def restore():
            wordpress.set_option("cron", row)
            stop_watching()

        wordpress.restore = restore
        yield wordpress

import pytest

from cronloupe_core.base.errors import ChangedSince
from cronloupe_core.model.result import Outcome
from cronloupe_core.operations.repair import RepairRow
from cronloupe_core.php.values import encode
from tests.core.doing import repair_row, undo
from tests.core.model.cron.rows import DAMAGED, FUTURE, HEALTHY, PAST, VERSION, one_off
from tests.lab.companion import run_cron

REPLACED = encode({PAST: {"probe_odd": one_off(["http://old"])}} | HEALTHY | VERSION).replace(
    b"//old", b"//www.new"
)
CASES = {
    **{name: (data, firings) for name, (data, _, firings) in DAMAGED.items()},
    "wrong length": (REPLACED, 1),
    "cut off": (encode(HEALTHY | {FUTURE: {"probe_odd": one_off([])}})[:-30], 0),
    "no version": (encode(HEALTHY), 0),
}


@pytest.mark.parametrize("name", CASES)
def test_after_a_repair_every_one_off_fires_once(each_way, wordpress, site, cronloupe_home, name):
    data, firings = CASES[name]
    wordpress.set_option("cron", data)
    assert not site.preview(RepairRow()).change.is_empty
    assert wordpress.option("cron") == data

    assert repair_row(site).outcome is Outcome.CONFIRMED
    assert [path.read_bytes() for path in (cronloupe_home / "backups").iterdir()] == [data]
    assert repair_row(site).outcome is Outcome.UNCHANGED
    for _ in range(2):
        run_cron(wordpress)
    assert (len(wordpress.fired("probe_ok")), len(wordpress.fired("probe_odd"))) == (1, firings)


def test_undo_restores_the_old_bytes_only_while_nothing_else_was_written(wordpress, site):
    wordpress.set_option("cron", REPLACED)
    repair_row(site)
    undo(site)
    assert wordpress.option("cron") == REPLACED

    repair_row(site)
    wordpress.schedule("theirs")
    with pytest.raises(ChangedSince):
        undo(site)
    assert len(wordpress.events("theirs")) == len(wordpress.events("probe_ok")) == 1

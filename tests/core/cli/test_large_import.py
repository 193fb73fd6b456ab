import json


def test_thousands_of_rows_that_the_site_has_are_counted(wordpress, wp, tmp_path):
    wordpress.flood([["probe_ok", [n]] for n in range(1001)])
    export = wp("event export probe_ok").json
    export["events"].append(export["events"][0] | {"hook": "probe_odd"})
    file = tmp_path / "events.json"
    file.write_text(json.dumps(export))
    assert wp("event import --dry-run", file).ok.count("skip probe_ok") == 1001
    added, skipped, success = wp("event import", file).ok.splitlines()
    assert added.startswith("add  probe_odd(0)")
    assert skipped.startswith("skip 1001 cron events already scheduled")
    assert success == "Success: Imported 1 cron event."
    assert len(wordpress.events("probe_odd")) == 1

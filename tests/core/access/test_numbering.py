import pytest

from cronloupe_core.access.database.columns import numbering_sql, shape_of


@pytest.mark.parametrize(
    ("key", "ids", "after"),
    [
        ("PRIMARY KEY", "(0), (1), (5)", [1, 5, 6, 7]),
        ("NOT NULL", "(0), (1), (0)", [1, 2, 3, 4]),
        ("NULL", "(NULL), (0)", [1, 2, 3]),
    ],
)
def test_the_offered_sql_numbers_a_table_that_has_rows_without_an_id(wordpress, key, ids, after):
    wordpress.sql(f"CREATE TABLE lost (id bigint {key}, note int)")
    wordpress.sql(f"INSERT INTO lost (id) VALUES {ids}")
    advice = numbering_sql("lost", "id", shape_of(wordpress.sql("SHOW COLUMNS FROM lost")))
    wordpress.php("array_map([$wpdb, 'query'], explode('; ', $input));", advice)
    wordpress.sql("INSERT INTO lost (note) VALUES (1)")
    assert [row[0] for row in wordpress.sql("SELECT id FROM lost ORDER BY id")] == after

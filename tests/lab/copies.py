"""Hundreds of sites, made by copying the options table of a real one."""


def copy_options(site, prefixes, source=None):
    """In the same database. Each copy gets an address of its own."""
    source = source or site.options_table()
    with site.mariadb.connect(site.database) as link, link.cursor() as cursor:
        for prefix in prefixes:
            cursor.execute(f"CREATE TABLE {prefix}options LIKE {source}")
            cursor.execute(
                f"INSERT INTO {prefix}options SELECT option_id, option_name,"
                f" IF(option_name = 'siteurl', %s, option_value), autoload FROM {source}",
                [f"{site.url}/{prefix}"],
            )


def grow_network(site, size):
    """Add to a network's two sites until it has `size`."""
    numbers = range(3, size + 1)
    copy_options(site, [f"{site.prefix}{number}_" for number in numbers], site.options_table(2))
    with site.mariadb.connect(site.database, sql_mode="") as link, link.cursor() as cursor:
        cursor.executemany(
            f"INSERT INTO {site.prefix}blogs (blog_id, site_id, domain, path)"
            " VALUES (%s, %s, %s, %s)",
            [(n, 1, f"127.0.0.1:{site.port}", f"/{site.prefix}{n}_/") for n in numbers],
        )

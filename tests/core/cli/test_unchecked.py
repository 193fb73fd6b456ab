def test_check_says_what_it_could_not_see(wordpress, cli, wp):
    done = wp("check")
    assert (done.code, "Not checked: Callbacks" in done.err) == (0, True)
    assert wp("check --explain").ok.startswith("Partly checked.")
    assert wp("check --format=json").err == wp("check --quiet").err == ""
    assert cli("check --explain", f"--path={wordpress.path}").ok.startswith("Healthy.")


def test_one_site_does_not_speak_for_its_network(make_wordpress, cli):
    folder = f"--path={make_wordpress(multisite=True).path}"
    assert "Not checked: The network's other sites" in cli("check --explain", folder).ok
    assert cli("check --explain --network", folder).ok.count("Healthy.") == 2

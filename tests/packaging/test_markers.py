from tests.lab import Redis


def start_server():
    return Redis()


def test_a_fixture_of_the_lab_marks_the_test(request, php):
    assert request.node.get_closest_marker("lab")


def test_so_does_a_server_that_a_helper_starts(request, closing):
    assert closing(start_server()).port
    assert request.node.get_closest_marker("lab")


def test_other_tests_are_not_marked(request, closing, tmp_path):
    assert not request.node.get_closest_marker("lab")

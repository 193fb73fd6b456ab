import random

import pytest

from cronloupe_core.base.together import ask, together


class Server:
    def __init__(self):
        self.requests = []

    def send(self, questions):
        self.requests.append(list(questions))
        if "down" in questions:
            raise ConnectionError
        return [f"{question}!" for question in questions]

    def asking(self, *questions):
        return lambda: [ask(self.send, [question])[0] for question in questions]


def test_questions_of_the_same_step_share_a_request():
    server = Server()
    found = together(server.asking("a", "b"), lambda: 7, server.asking("c"))
    assert found == (["a!", "b!"], 7, ["c!"])
    assert server.requests == [["a", "c"], ["b"]]


def test_nested_pieces_on_several_servers_get_their_own_answers_in_the_fewest_requests():
    rng = random.Random(25)

    def plan(servers, depth):
        """Returns a piece of work, its result, and the steps that it takes."""
        if not depth or rng.random() < 0.3:
            questions = [str(rng.random()) for _ in range(rng.randrange(4))]
            work = rng.choice(servers).asking(*questions)
            return work, [f"{each}!" for each in questions], len(questions)
        pieces, results, steps = zip(*(plan(servers, depth - 1) for _ in range(3)), strict=True)
        return lambda: together(*pieces), results, max(steps)

    for _ in range(200):
        servers = [Server(), Server()]
        work, result, steps = plan(servers, 3)
        assert work() == result
        assert max(len(server.requests) for server in servers) <= steps


def test_a_failed_request_reaches_every_piece_that_was_in_it():
    server, other, seen = Server(), Server(), []

    def careful():
        with pytest.raises(ConnectionError):
            server.asking("a")()
        seen.append(server.asking("again")())

    with pytest.raises(ConnectionError):
        together(server.asking("down"), careful, lambda: seen.append(other.asking("b")()))
    assert seen == [["b!"], ["again!"]]


def test_an_interrupt_unwinds_the_pieces_that_wait():
    cleaned = []

    def interrupted(questions):
        raise KeyboardInterrupt

    def piece():
        try:
            ask(interrupted, ["a"])
        finally:
            cleaned.append(True)

    with pytest.raises(KeyboardInterrupt):
        together(piece, lambda: together(piece, piece))
    assert cleaned == [True] * 3

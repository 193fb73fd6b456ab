from tests.core.operations.queue.tables import Queue


def test_a_queue_in_trouble_shows_in_the_overview_and_leads_to_its_actions(app, wordpress):
    queue = Queue(wordpress)
    queue.add_many(400, "pending", -3 * 86400)
    queue.add("sync", "failed", -60, -50)
    app.connect(wordpress)
    app.window.open_view("All sites")
    app.wait(lambda: app.column("Queue") == ["400 late, 1 failed"])
    app.window.open_view("Health")
    app.open_problem("queue-backlog")
    app.press(app.view, "Show Actions")
    app.wait(lambda: app.view.settled and set(app.column("Hook")) == {"bulk"})
    assert app.view.filters.hook.currentText() == "bulk"

from PySide6.QtWidgets import QApplication


def test_the_time_column_gives_way_but_is_still_copied(app):
    app.open_demo("Harbour Coffee")
    table = app.view.table
    at = [column.title for column in table.spec.columns].index("Time")
    app.wait(lambda: table.grid.isColumnHidden(at))
    table.grid.selectRow(0)
    table.copy()
    app.wait(lambda: "\tTime\t" in QApplication.clipboard().text())
    app.window.resize(2000, 720)
    app.wait(lambda: not table.grid.isColumnHidden(at))

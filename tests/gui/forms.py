"""Filling in the window's forms."""

from PySide6.QtWidgets import QFileDialog, QLineEdit, QPlainTextEdit

from cronloupe_gui.shell.write_form import WriteForm


def fill(app, action, **fields):
    app.act(action)
    form = app.dialog(WriteForm)
    for name, text in fields.items():
        if name == "schedule":
            names = [form.schedule.itemText(at) for at in range(form.schedule.count())]
            form.schedule.setCurrentIndex(next(at for at, n in enumerate(names) if text in n))
        elif isinstance(getattr(form, name), QPlainTextEdit):
            getattr(form, name).setPlainText(text)
        else:
            getattr(form, name).setText(text)
    return form


def save(app, form):
    with app.qtbot.waitSignal(form.accepted, timeout=60_000):
        form.save_button.click()
    app.settle()


def form_error(app, form):
    form.save_button.click()
    return app.wait(lambda: form.notices.notes)[0].text


def pick_file(app, path):
    dialog = app.dialog(QFileDialog)
    dialog.findChild(QLineEdit, "fileNameEdit").setText(str(path))
    dialog.accept()

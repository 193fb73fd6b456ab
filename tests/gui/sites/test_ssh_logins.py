import pytest

from cronloupe_core.store.profiles import ProfileStore
from cronloupe_core.store.secrets import save_secrets
from cronloupe_gui.sites.questions import PasswordDialog
from tests.gui.site_forms import new_site, opened
from tests.lab.sshd import Gateway, Sshd, isolate_ssh


@pytest.fixture
def dot_ssh(monkeypatch, tmp_path):
    return isolate_ssh(monkeypatch, tmp_path)


def give(app, code):
    prompt = app.dialog(PasswordDialog)
    assert "Verification code" in prompt.reason.text()
    assert not prompt.remember.isVisible()
    prompt.password.setText(code)
    app.press(prompt, "Continue")


def test_a_pasted_ssh_command(app, wordpress, closing, dot_ssh):
    sshd = closing(Sshd()).trust(dot_ssh)
    pasted = f"ssh {sshd.user}@{sshd.host} -p {sshd.port} -i {sshd.key}"
    app.press(new_site(app, wordpress, {"ssh.host": pasted}), "Connect")
    assert opened(app).profile.ssh == sshd.ssh()


def test_a_one_time_code_is_asked_for_and_never_kept(
    app, wordpress, closing, dot_ssh, memory_keyring
):
    questions = {"Verification code: ": "123456"}
    gateway = Gateway(
        "keyboard-interactive", questions=questions, forward_to=wordpress.mariadb.port
    )
    profile = ProfileStore().save(wordpress.profile(ssh=closing(gateway).trust(dot_ssh).ssh()))
    save_secrets(profile, wordpress.secret_values)
    app.workspace.load_saved()
    give(app, "123456")
    assert opened(app).snapshot.events

    questions["Verification code: "] = "654321"
    app.workspace.reconnect(opened(app))
    give(app, "654321")
    app.wait(lambda: gateway.offered == ["123456", "654321"])
    assert opened(app).snapshot.events
    assert not {"123456", "654321"} & set(memory_keyring.passwords.values())

"""`koperta doctor` reads trust where the real Codex keeps it."""

from support.commands import koperta


def test_doctor_sees_when_the_hooks_have_been_trusted(desk):
    desk.connect("codex")
    before = koperta("doctor", cwd=desk.project)
    assert before.returncode == 1 and "not all trusted" in before.stdout
    window = desk.open_window("codex")
    window.until(lambda: "2. Trust all and continue" in window.text)
    desk.pause(1)
    window.press("2", "\r")
    desk.until(lambda: koperta("doctor", cwd=desk.project).returncode == 0)

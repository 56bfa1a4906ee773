"""A fault that nobody is shown can be found in the log, without the text that it quotes."""

from koperta import log
from koperta.errors import KopertaError
from koperta.threads import start_thread


def fail(error):
    raise error


def test_a_crash_in_a_thread_is_logged_without_its_text():
    words = "the words of a message"
    assert start_thread(lambda: fail(ValueError(words))).exception(30)
    assert log.last_fault().endswith("work in a thread failed: ValueError")
    assert words not in log.path().read_text("utf-8")


def test_a_refusal_that_the_caller_expects_is_no_fault():
    assert start_thread(lambda: fail(KopertaError("It is closed."))).exception(30)
    assert log.last_fault() == ""

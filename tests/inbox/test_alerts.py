"""What calls the user, and how often."""

from support.inbox import open_inbox, refreshed
from support.runs import approval, dispatch, report

from koperta.inbox.alerts import Alerts


def events(alerts):
    return [alert.event for alert in alerts.take()]


def test_what_was_there_at_the_start_calls_nobody(run):
    run.add(report("etap1", "error.critical", "failed"), approval())
    assert events(Alerts(open_inbox(run.project))) == []


def test_each_reader_gets_each_alert_once(run):
    run.add(dispatch("etap2"))
    inbox = open_inbox(run.project)
    readers = [Alerts(inbox), Alerts(inbox)]
    assert list(map(events, readers)) == [[], []]
    run.add(report("etap1", "error.critical", "failed"), approval())
    refreshed(inbox)
    assert list(map(events, readers)) == [["prompt", "failure"]] * 2
    run.add(report("etap3"))
    refreshed(inbox)
    assert list(map(events, readers)) == [[], []]


def test_an_ending_calls_only_once_it_has_settled(converse, monkeypatch):
    agent = converse("Fix the VAT")
    inbox = open_inbox(agent.project)
    alerts = Alerts(inbox)
    alerts.take()
    agent.end_turn("Fixed.")
    refreshed(inbox)
    assert events(alerts) == []
    monkeypatch.setattr("koperta.inbox.alerts._END_SETTLES_S", 0)
    assert [alert.text for alert in alerts.take()] == ["claude has finished its turn. Fixed."]

"""The first frame is laid out as the later ones are."""

import pytest
from support.app import opened
from support.runs import dispatch

from koperta.ui.main.screen import MainScreen


@pytest.mark.parametrize(("width", "layout"), [(80, "-narrow"), (140, "-wide")])
async def test_the_panels_stand_in_their_places_from_the_start(run, monkeypatch, width, layout):
    classes = []
    monkeypatch.setattr(MainScreen, "frame_sent", lambda self, _: classes.append(self.classes))
    run.add(dispatch("etap2"))
    async with opened(run.path, size=(width, 30)) as app:
        await app.until(lambda: classes)
        assert layout in classes[0]

"""`koperta devices`."""

import time
from argparse import Namespace

from koperta.cli.output import say
from koperta.store.agents import require_person
from koperta.text import one_line
from koperta.web.devices import named, paired, revoke


def devices(options: Namespace) -> None:
    require_person("devices")
    found = paired() if options.revoke is None else named(options.revoke)
    if not found:
        say("No device is paired. `koperta serve` shows a link that pairs one.")
    width = max((len(device.name) for device in found), default=0)
    for device in found:
        name = one_line(device.name)
        if options.revoke_all or options.revoke is not None:
            revoke(device)
            say(f"Revoked {name}.")
        else:
            say(f"{name:{width}}  paired {_day(device.paired_at)}, used {_day(device.used_at)}")


def _day(moment: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(moment))

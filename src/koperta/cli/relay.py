"""`koperta relay`."""

import threading
import time
from argparse import Namespace

from koperta.cli.output import Exit, if_printable, say
from koperta.cli.sources import with_conversations
from koperta.errors import KopertaError
from koperta.journal.discovery import refuse_pipe
from koperta.masking import masked_line
from koperta.relay.relay import Relay, default_name
from koperta.signing.openssh import Signers
from koperta.system.processes import note_stop_signals

_printing = threading.Lock()


def relay(options: Namespace) -> int:
    if options.url.selection:
        raise KopertaError("A relay's URL takes no #. To name this machine, give --name.")
    for path in options.paths:
        refuse_pipe(path)
    signers = Signers(options.signers) if options.signers else None
    name = default_name() if options.name is None else options.name
    carrier = Relay(
        options.url,
        with_conversations(options.paths),
        name=name,
        signers=signers,
        keep=options.keep,
        report=_report,
    )
    signals = note_stop_signals()
    taking = f"takes replies from {signers.path}" if signers else "only shows: it has no --signers"
    _report(f"The relay for {name} {taking}.")
    for path in options.paths:
        if not path.exists():
            _report(f"{path} is not there yet.")
    carrier.run(should_stop=lambda: signals)
    return Exit.OK


def _report(event: str) -> None:
    with _printing, if_printable():
        say(f"{time.strftime('%H:%M:%S')} {masked_line(event, 2000)}")

"""`koperta relay`."""

from argparse import Namespace

from koperta.cli.output import say_event
from koperta.errors import KopertaError
from koperta.journal.discovery import refuse_pipe
from koperta.relay.relay import Relay, default_name
from koperta.signing.openssh import Signers
from koperta.supervisor.places import with_conversations
from koperta.system.processes import note_stop_signals


def relay(options: Namespace) -> None:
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
        report=say_event,
    )
    signals = note_stop_signals()
    taking = f"takes replies from {signers.path}" if signers else "only shows: it has no --signers"
    say_event(f"The relay for {name} {taking}.")
    for path in options.paths:
        if not path.exists():
            say_event(f"{path} is not there yet.")
    carrier.run(should_stop=lambda: signals)

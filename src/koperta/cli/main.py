"""The entry point: parses the call, runs the command, and turns failures into exit codes."""

import atexit
import gc
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from koperta.cli.output import Exit, complain, drop_unprintable
from koperta.errors import Changed, Closed, KopertaError, TimedOut

_EXIT_FOR = {Closed: Exit.CLOSED, Changed: Exit.CLOSED, TimedOut: Exit.TIMED_OUT}


def main(arguments: Sequence[str] | None = None) -> int:
    # A run is many lasting objects with few cycles. Rescanning them would raise the benchmark's
    # "Longest wait of a key", and taking them apart at the exit its "`status` on 100,000 lines".
    gc.set_threshold(15_000, 60, 100)
    atexit.register(gc.freeze)
    if "_ARGCOMPLETE" in os.environ:
        import_module("koperta.cli.completion").answer_shell()
    try:
        code = _run(sys.argv[1:] if arguments is None else arguments)
    finally:
        drop_unprintable()
    if arguments is None and sys.argv[1:2] == ["hook"]:
        from koperta.hooks import in_flight

        # Python's own way out takes milliseconds, in which a kill would lose the hook's output.
        in_flight.release()
        os._exit(code)
    return code


def _run(arguments: Sequence[str]) -> int:
    if arguments and arguments[0] == "hook":
        # An agent runs a hook before every call, and building the parser would double its cost.
        from koperta.cli import hook

        if call := hook.read_plain_call(arguments):
            return hook.run_hook(*call)
    from koperta.cli.parser import parse

    options = parse(arguments)
    module, function = options.handler.split(":")
    try:
        return getattr(import_module(f"koperta.cli.{module}"), function)(options) or Exit.OK
    except KopertaError as error:
        complain(str(error))
        return _EXIT_FOR.get(type(error), Exit.BAD_CALL)
    except KeyboardInterrupt:
        return Exit.INTERRUPTED
    except BrokenPipeError:
        return Exit.BROKEN_PIPE
    except Exception as error:
        # Python's own exit code, 1, would read as a rejection.
        import traceback

        from koperta import log

        log.fault(f"{options.handler} crashed", error)
        # Only code locations are told, as the error's text and variables may quote a payload.
        complain(
            f"stopped on a fault of its own: {type(error).__name__}.\n"
            "Runs and drafts are intact. Please report it with these lines:\n"
            + "".join(traceback.format_tb(error.__traceback__))
        )
        return Exit.CRASHED

"""The detached process that serves the requests of the series in the folder that it is given."""

import sys
from pathlib import Path

from koperta import log
from koperta.checkpoints import pruning
from koperta.checkpoints.recorder import recording
from koperta.checkpoints.series import Series
from koperta.errors import KopertaError

_TIMEOUT_S = 900


def main(folder: Path) -> None:
    """If it fails, the request stays, and whoever next holds the series serves it or says why."""
    if series := Series.at(folder):
        try:
            with recording(series, _TIMEOUT_S) as recorder:
                kinds = [checkpoint.kind for checkpoint in recorder.catalog.checkpoints]
            if kinds[-1:] == ["end"]:  # Nobody waits for the store then.
                pruning.keep_within_bounds(series)
        except KopertaError as error:
            log.warning("checkpoints in %s: %s", folder, error)
        except Exception as error:
            log.fault(f"checkpoints in {folder}", error)


if __name__ == "__main__":
    main(Path(sys.argv[1]))

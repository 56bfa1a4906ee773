"""Records a project's files at the moments of a run, says who changed which, and puts them back.

A *series* is the checkpoints of one run in one checkout. All series of a project share a git
object store in the state folder, so the project's own repository is only ever read.

Whoever sees a moment leaves a request in the series (`series.py`), and a detached process
(`worker.py`) takes the checkpoint (`recorder.py`). So nothing waits long for it. A file that
changes between the request and its reading is recorded as it was before (`late_files.py`).

Hooks also note when each tool call ran. A file's change time then tells whose call changed it
(`authors.py`), which `changes.py` joins with what a pull brought (`upstream.py`). The review,
`undo.py` and `commit.py` all go by that.
"""

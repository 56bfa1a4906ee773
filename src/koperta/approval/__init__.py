"""One open prompt, and whether its answer may be sent. A front end only draws it and reports.

1. `OpenPrompt.open` reads a version: the request as a sheet of lines, its form and its documents.
2. The front end draws each `SheetLine` of `prompt.version.sheet`, and tells `prompt.seen` when it
   reached the user. The prompt counts as seen only `QUIET_S` after its first paint.
3. The user's note goes to `write_note`, their decision to `choose`, and a form's answers into
   `prompt.draft`.
4. `send` is given the time of the user's act. It refuses a yes for anything that had not been seen
   by then, and the run checks under its lock that nothing has changed since.
5. `follow` moves on to a newer version, which clears the choice and what was seen.

Times are in seconds, on any one clock. Nothing here knows a terminal or a page.
"""

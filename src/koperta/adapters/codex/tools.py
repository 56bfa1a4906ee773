"""The names of Codex's tools, and the headings in a patch."""

SHELL_TOOL = "Bash"
PATCH_TOOL = "apply_patch"
ADD_FILE, UPDATE_FILE, DELETE_FILE = "*** Add File: ", "*** Update File: ", "*** Delete File: "
FILE_HEADINGS = (ADD_FILE, UPDATE_FILE, DELETE_FILE)

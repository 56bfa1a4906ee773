"""Stands in for Claude Code's window: its input box, its hooks, and a command that can run long.

It notes its arguments and each request in the file that STAND_IN_LOG names.
"""

import json
import os
import re
import subprocess
import sys
import tty
import uuid

RULE = "─" * 40
ARGUMENTS = sys.argv[1:]
RESUMED = [word.partition("=")[2] for word in ARGUMENTS if word.startswith("--resume=")]
SESSION = RESUMED[0] if RESUMED else str(uuid.uuid4())
KEYS = re.compile(r"\x1b\[200~(.*?)\x1b\[201~|(.)", re.DOTALL)


def note(**fields):
    with open(os.environ["STAND_IN_LOG"], "a") as log:
        print(json.dumps(fields), file=log)


def fire(name, **fields):
    event = {"hook_event_name": name, "session_id": SESSION, "cwd": os.getcwd(), **fields}
    hook = ["koperta", "hook", "claude-code", "--connected"]
    return subprocess.run(hook, input=json.dumps(event), capture_output=True, text=True).stdout


def draw(typed):
    text = typed.replace("\n", "\r\n  ")
    print(f"\x1b[H\x1b[2J{RULE}\r\n❯\xa0{text}\x1b7\r\n{RULE}\x1b8", end="", flush=True)


def take(request):
    draw("")
    note(request=request, added=fire("UserPromptSubmit", prompt=request))
    if request.startswith("Sleep"):
        command = ["sh", "-c", "sleep 600; : /shell-snapshots/"]
        note(command=subprocess.Popen(command, start_new_session=True).pid)
        while os.read(0, 1) != b"\x1b":
            pass
    fire("Stop", last_assistant_message="Done.")


def main():
    note(arguments=ARGUMENTS, folder=os.getcwd(), key=os.environ.get("STAND_IN_KEY"))
    if "--bad-flag" in ARGUMENTS:
        sys.exit("error: unknown option")
    if "--untrusted" in ARGUMENTS:
        input("Trust this folder?\n")
    if "--print" in ARGUMENTS:
        return take(ARGUMENTS[-1])
    tty.setraw(0)
    print("\x1b[?2004h", end="")
    fire("SessionStart")
    if "--" in ARGUMENTS:
        take(ARGUMENTS[-1])
    typed = ""
    while True:
        draw(typed)
        for pasted, key in KEYS.findall(os.read(0, 1 << 16).decode()):
            if key == "\r":
                take(typed)
                typed = ""
            elif key == "?":
                print("\x1b[H\x1b[2JDo you want to proceed?\r\n❯ 1. Yes", end="", flush=True)
                note(answer=os.read(0, 100).decode())
            else:
                typed += pasted or key


if __name__ == "__main__":
    main()

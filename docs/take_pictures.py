"""Makes the pictures of the README and the manual, by playing the demo on a pseudo-terminal.

    .venv/bin/pip install -e ".[pictures]" && .venv/bin/python docs/take_pictures.py

It needs git, and the DejaVu Sans Mono font (Debian's fonts-dejavu-core).
"""

import os
import sys
import tempfile
import time
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

DOCS = Path(__file__).parent
sys.path.append(str(DOCS.parent / "tests"))

from support.terminal import SEND, Terminal  # noqa: E402

CELL_WIDTH, CELL_HEIGHT, BASELINE = 18, 36, 28  # pixels, at twice the size that a page shows
FONT_SIZE = 30
MARGIN = 24
DOWN, HOME, ESCAPE = "\x1b[B", "\x1b[H", "\x1b"


def agents() -> None:
    with Terminal("demo", "--scene", "agents", size=(100, 23)) as terminal:
        terminal.sees("! force push", "2 need you")
        settle(terminal)
        terminal.send(DOWN + "\r")
        terminal.sees_prompt("attempts.record")
        terminal.send("a" + SEND)
        terminal.sees_prompt("Refuse it with")
        terminal.send(ESCAPE)
        terminal.sees("Five wrong passwords", "Accept it?")
        terminal.until(lambda: "Sent:" not in terminal.text)
        terminal.send(HOME)
        save(terminal, "board.png", first_row="✉ koperta")

        terminal.screen.resize(18, 120)
        terminal.child.setwinsize(18, 120)
        settle(terminal)
        terminal.send(DOWN + "\r")
        terminal.sees_prompt("prod.toml")
        terminal.send("]]")
        terminal.sees("verify_tls = false")
        terminal.send(DOWN + "cWhy are TLS checks off?")
        terminal.sees("checks off?")
        terminal.send(ESCAPE)
        save(terminal, "changes.png", first_row="╭")


def harness() -> None:
    with Terminal("demo", size=(120, 30)) as terminal:
        terminal.sees_prompt("May I start?")
        terminal.send("/banker\r")
        terminal.sees("banker's rounding")
        terminal.send("cThis would change our totals." + SEND + "r" + SEND)
        terminal.sees_prompt("Your last review")
        save(terminal, "review.png", first_row="╭")

        terminal.send("a" + SEND)
        terminal.sees_prompt("Before I rename")
        terminal.send(" " + SEND)
        terminal.sees_prompt("Do you accept it?")
        terminal.send(ESCAPE)
        terminal.sees("Waiting for you")
        save(terminal, "run.png", first_row="✉ koperta")


def settle(terminal: Terminal) -> None:
    """Let the app finish painting, and begin to take keys."""
    settled_at = time.monotonic() + 1
    terminal.until(lambda: time.monotonic() > settled_at)


def save(terminal: Terminal, name: str, first_row: str) -> None:
    """Draw the screen from the row that holds `first_row`, which leaves the demo's hints out."""
    settle(terminal)
    screen = terminal.screen
    top = next(y for y, text in enumerate(screen.display) if first_row in text)
    rows = [[screen.buffer[y][x] for x in range(screen.columns)] for y in range(top, screen.lines)]
    draw(rows).quantize(256, dither=Image.Dither.NONE).save(DOCS / name, optimize=True)
    print(f"docs/{name}")


def draw(rows: list[list]) -> Image.Image:
    """Paint pyte's cells: all backgrounds first, since some glyphs reach past their cell."""
    regular = ImageFont.truetype("DejaVuSansMono.ttf", FONT_SIZE)
    bold = ImageFont.truetype("DejaVuSansMono-Bold.ttf", FONT_SIZE)
    size = (len(rows[0]) * CELL_WIDTH + 2 * MARGIN, len(rows) * CELL_HEIGHT + 2 * MARGIN)
    image = Image.new("RGB", size, f"#{rows[-1][0].bg}")
    pen = ImageDraw.Draw(image)
    placed = [
        (MARGIN + x * CELL_WIDTH, MARGIN + y * CELL_HEIGHT, cell)
        for y, row in enumerate(rows)
        for x, cell in enumerate(row)
    ]
    for left, top, cell in placed:
        pen.rectangle((left, top, left + CELL_WIDTH - 1, top + CELL_HEIGHT - 1), f"#{cell.bg}")
    for left, top, cell in placed:
        if cell.data.strip():
            font = bold if cell.bold else regular
            pen.text((left, top + BASELINE), cell.data, f"#{cell.fg}", font, anchor="ls")
    return image


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ["KOPERTA_HOME"] = home  # for the default theme and keys
        os.environ.pop("NO_COLOR", None)
        agents()
        harness()

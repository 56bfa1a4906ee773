"""A reviewer's comment on some lines of a document."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Comment:
    file: str
    first: int
    last: int
    quote: str
    text: str
    is_gone: bool = False  # Its lines have since been changed or removed.
    around: str = ""  # These checksums of the nearby lines let it follow its own.
    offset: int = 0  # Its first line is at this position among them.

    @property
    def place(self) -> str:
        lines = (
            f"line {self.first}" if self.first == self.last else f"lines {self.first}-{self.last}"
        )
        if self.is_gone:
            return f"{self.file}, near line {self.first}, where this stood and is now gone"
        return f"{self.file}, {lines}"

    def __str__(self) -> str:
        quoted = "\n".join(f"> {line}".rstrip() for line in self.quote.split("\n"))
        return f"{self.place}:\n{quoted}\n{self.text}"

"""Code spans and bold text in Markdown. It stands apart, so that `status` loads no pages."""

import re

# It is stricter than CommonMark, so that `2*3*4` and `__init__` keep their characters.
EMPHASIS = re.compile(r"`([^`]+)`|(?<![\w*])\*\*(?=\S)([^*]+?)(?<=\S)\*\*(?![\w*])")

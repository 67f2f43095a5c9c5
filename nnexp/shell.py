"""Commands that can be pasted into this system's shell."""

import re
import shlex
import sys
from collections.abc import Iterable

PLAIN = r"[\w.:/\\+~=-]"


def join(words: Iterable[str]) -> str:
    return " ".join(map(_quote_for_windows if sys.platform == "win32" else shlex.quote, words))


def _quote_for_windows(word: str) -> str:
    """One spelling for cmd.exe and PowerShell. None can carry a backtick through both."""
    if re.fullmatch(f"{PLAIN}+", word):
        return word
    # PowerShell joins quoted and bare parts into one word only if the first part is bare.
    start = re.match(f"{PLAIN}+?=|{PLAIN}+(?=.*[$%])", word)
    bare = start[0] if start else ""
    # Quotes do not stop %name% or ${name}, but a quote after the sign does.
    # A backslash would escape the closing quote, so it stays outside too.
    parts = re.split(r"(\\*[$%]|\\+$)", word.removeprefix(bare))
    parts[::2] = [
        '"' + re.sub(r'(\\*)"', r'\1\1""', part) + '"' if part else "" for part in parts[::2]
    ]
    return bare + "".join(parts) or '""'

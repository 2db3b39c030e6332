"""Keeping local paths and the user's name out of a repro."""

from __future__ import annotations

import functools
import getpass
import os
import re

_PATH = re.compile(r"(?<![\w/.)\]])~?(/[^\s/'\"`:,;()<>]+)+")


@functools.cache
def _user() -> re.Pattern[str] | None:
    try:
        return re.compile(rf"\b{re.escape(getpass.getuser())}\b")
    except (KeyError, OSError):
        return None


def _shortened(match: re.Match[str]) -> str:
    path = match[0]
    # A division or a comment in assembly is no path.
    return os.path.basename(path) if path[0] == "~" or os.path.isdir("/" + path.split("/")[1]) else path


def scrubbed(text: str) -> str:
    """Each absolute path becomes its last part, and the user's name becomes `user`."""
    # These two may hold spaces.
    for folder in (os.getcwd(), os.path.expanduser("~")):
        text = text.replace(folder + "/", "~/") if folder != "/" else text
    text = _PATH.sub(_shortened, text)
    user = _user()
    return user.sub("user", text) if user else text

"""Enough of `packaging` to choose code by version. Only the numbers of a release count."""


class InvalidVersion(ValueError):  # noqa: N818
    pass


def _leading_digits(text: str) -> str:
    return text[: len(text) - len(text.lstrip("0123456789"))]


class Version:
    def __init__(self, text: str) -> None:
        parts = [_leading_digits(part) for part in str(text).lstrip("v").split("+")[0].split(".")]
        if not parts[0]:
            raise InvalidVersion(text)
        self.release = tuple(int(part) for part in parts if part)
        self.base_version = ".".join(map(str, self.release))
        self._key = (*self.release, 0, 0, 0)[:4]
        self.major, self.minor, self.micro, _ = self._key

    def __str__(self) -> str:
        return self.base_version

    def __eq__(self, other: "Version") -> bool:
        return self._key == other._key

    def __lt__(self, other: "Version") -> bool:
        return self._key < other._key

    def __le__(self, other: "Version") -> bool:
        return self._key <= other._key


parse = Version

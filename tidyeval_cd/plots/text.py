"""Users' labels as they are drawn."""

import re
from collections.abc import Iterable
from typing import Any

from tidyeval_cd.plots.tidy import distinct


def shown(text: Any, width: int = 40, max_lines: int = 3) -> str:
    """Wrap a label, shorten it in the middle if need be, and keep matplotlib from reading `$` as mathematics."""
    plain = re.sub(r"[\s\x00-\x1f]+", " ", str(text)).strip() or '""'
    lines = _wrapped(plain, width)
    if len(lines) > max_lines:
        # Long names often differ only at their ends.
        start = "" if max_lines > 1 else plain[: width * 2 // 3]
        lines = [*lines[: max_lines - 1], f"{start}…{plain[len(start) + 1 - width :]}"]
    return "\n".join(lines).replace("$", r"\$")


def all_shown(texts: Iterable[Any], width: int = 40, max_lines: int = 3) -> list[str]:
    """Labels that stay different from each other, however they are shortened."""
    return distinct([shown(text, width, max_lines) for text in texts])


def named(key: Any, value: str) -> str:
    """A key's value, with the key's name if the value alone would say too little."""
    is_bare = len(value) == 1 or re.fullmatch(r"True|False|\(missing\)|[-+.e\d]+|(?i:yes|no)", value)
    return f"{key} {value}" if is_bare else value


def _wrapped(text: str, width: int) -> list[str]:
    """Break after spaces, hyphens and underscores, which names of models and columns are full of."""
    lines = [""]
    for piece in re.findall(rf"[^ _-]{{0,{width - 1}}}[_-] ?|[^ _-]{{1,{width}}} ?", text):
        if len(lines[-1]) + len(piece.rstrip()) > width:
            lines.append("")
        lines[-1] += piece
    return [line.strip() for line in lines]

"""Where output goes: checked before the work, and replaced in one step after it."""

import os
import secrets
import shutil
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from tidyeval_cd.errors import InputError, InputTypeError, listing


def check_destination(
    path: str | os.PathLike[str], *, inputs: Iterable[object] = (), suffixes: Collection[str] | None = None
) -> Path:
    """Refuse a path that cannot be written, or that is one of the `inputs` under any name.

    An input is a path or an open file, such as redirected standard input; anything else is ignored.
    Returns the path with its links resolved.
    """
    if not isinstance(path, str | os.PathLike):
        raise InputTypeError(f"The output must be a path, but is {path!r}.")
    with _explained(path):
        target = Path(os.path.realpath(Path(path).expanduser()))
        if target.is_dir():
            problem = "it is a folder"
        elif suffixes is not None and Path(path).suffix.lower() not in suffixes:
            problem = f"its name must end in one of {listing(suffixes, limit=10)}"
        elif not target.parent.is_dir():
            problem = f"the folder {target.parent} does not exist"
        elif any(_is_same_file(target, given) for given in _as_list(inputs)):
            problem = "it is the input file. Choose another name"
        elif target.exists() and not target.is_file():
            problem = "it is not a regular file"
        elif target.exists() and not os.access(target, os.W_OK):
            problem = "it is read-only"
        elif not os.access(target.parent, os.W_OK | os.X_OK):
            problem = f"the folder {target.parent} is read-only"
        else:
            return target
    raise InputError(f"{os.fspath(path)} cannot be written: {problem}.")


@contextmanager
def atomic_write(path: str | os.PathLike[str], *, inputs: Iterable[object] = ()) -> Iterator[IO[bytes]]:
    """Give a binary file that takes the place of `path` only if the block ends without an error."""
    target = check_destination(path, inputs=inputs)
    draft = target.with_name(f".tidyeval-{secrets.token_hex(8)}.tmp")
    with _explained(path):
        try:
            with draft.open("xb") as file:
                if target.exists():
                    shutil.copymode(target, draft)
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)


def _as_list(inputs: Iterable[object]) -> list[object]:
    """A lone path or file is iterable too, and must not slip through as characters or lines."""
    return [inputs] if isinstance(inputs, str | os.PathLike) or hasattr(inputs, "read") else list(inputs)


def _is_same_file(target: Path, given: object) -> bool:
    with suppress(OSError, ValueError):
        if isinstance(given, str | os.PathLike):
            return target.samefile(Path(given).expanduser())
        if hasattr(given, "fileno"):
            return os.path.samestat(target.stat(), os.fstat(given.fileno()))
    return False


@contextmanager
def _explained(path: str | os.PathLike[str]) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{os.fspath(path)} cannot be written: {error.strerror or error}.") from error

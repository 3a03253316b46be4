"""Writing a file so that a reader, a crash or a full disk finds the old one or the new one."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from fifc.errors import FifcError

PathLike = str | os.PathLike[str]


@contextmanager
def replacing(path: PathLike, *, private: bool = False) -> Iterator[Path]:
    """Yield an empty draft, which replaces `path` if the block ends well.

    A new `private` file is for its owner's eyes only; an existing file keeps its permissions,
    and its owner and group as far as the system allows.
    """
    target = Path(os.path.realpath(path))
    if target.exists() and not target.is_file():
        raise FifcError(f"cannot write {path}: it is not a regular file")
    if target.exists() and not os.access(target, os.W_OK):  # renaming over it would succeed
        raise FifcError(f"cannot write {path}: it is read-only")
    draft = target.with_name(f".{secrets.token_hex(6)}.{target.name}")
    try:
        draft.touch(mode=0o600 if private else 0o666, exist_ok=False)
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written)
        if target.exists():
            _copy_owner(target, draft)
            shutil.copymode(target, draft)
        draft.replace(target)
        _flush_folder(target.parent)
    except OSError as error:
        raise FifcError(f"cannot write {path}: {error.strerror or error}") from error
    finally:
        draft.unlink(missing_ok=True)


def _copy_owner(target: Path, draft: Path) -> None:
    """Only root may give a file away, but any member of a group may give a file to that group."""
    if hasattr(os, "chown"):
        for owner in (-1, target.stat().st_uid):
            with suppress(OSError):
                os.chown(draft, owner, target.stat().st_gid, follow_symlinks=False)


def _flush_folder(folder: Path) -> None:
    """Make the renaming survive a power cut, on systems that can open a folder."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)

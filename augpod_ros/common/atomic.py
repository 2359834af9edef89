"""Writing outputs so that a failure loses nothing."""

import errno
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def errors_naming(target: Path) -> Iterator[None]:
    """A full disk is otherwise reported without a file, or with a temporary one."""
    try:
        yield
    except OSError as error:
        if error.filename and error.errno != errno.ENOSPC:
            raise
        raise OSError(error.errno, error.strerror or str(error), str(target)) from error


@contextmanager
def atomic_path(target: Path) -> Iterator[Path]:
    """Yield a path at which to create a file or folder; it becomes `target` only on success.

    The staged path has the target's name. A file replaces a file; a folder with content is
    never replaced.
    """
    with errors_naming(target):
        target = target.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".partial-") as scratch:
            staged = Path(scratch) / target.name
            yield staged
            staged.replace(target)

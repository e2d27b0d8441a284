"""One error, with the file's name, for whatever goes wrong while a file is read."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from axlebox.errors import AxleboxError, InputError, inaccessible


@contextmanager
def blaming(path: str | Path) -> Iterator[None]:
    """Put `path` before each input error, and word a format library's failure as one."""
    try:
        yield
    except InputError as error:
        if str(error).startswith(f"{path}: "):
            raise
        raise InputError(f"{path}: {error}") from error
    except AxleboxError:
        raise
    except FileNotFoundError as error:
        raise InputError(f"{path}: No such file. Check the path.") from error
    # On a broken file the libraries raise anything from KeyError to zlib.error, and Rust code may panic.
    except BaseException as error:
        if not isinstance(error, Exception) and type(error).__name__ != "PanicException":
            raise
        if isinstance(error, OSError) and error.filename:
            raise inaccessible(path, error) from error
        detail = (str(error).strip() or type(error).__name__).splitlines()[0][:200]
        detail = "".join(filter(str.isprintable, detail))
        raise InputError(
            f"{path}: It is damaged, cut off, or not what its name says ({detail}). Copy or export it again."
        ) from error

"""The one error that users can cause."""

import shlex
from collections.abc import Sequence


class FifcError(ValueError):
    """Something is wrong with the data, an option or a file; the message says what.

    If some command-line `options` would get past it, the message ends with them.
    """

    def __init__(self, cause: str, options: Sequence[str] = ()) -> None:
        cure = f". Correct the data, or add {shlex.join(options)}" if options else ""
        super().__init__(cause + cure)
        self.cause, self.options = cause, tuple(options)


class FifcWarning(UserWarning):
    """fifc went on, but did something that the caller may not expect."""


def require(condition: object, message: str) -> None:
    if not condition:
        raise FifcError(message)

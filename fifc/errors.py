"""The one error that users can cause."""


class FifcError(ValueError):
    """Something is wrong with the data, an option or a file; the message says what."""


def require(condition: object, message: str) -> None:
    if not condition:
        raise FifcError(message)

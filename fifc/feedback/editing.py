"""Changing a model file that other commands may be changing too."""

from collections.abc import Iterator
from contextlib import contextmanager

from fifc import modelfile
from fifc.files import PathLike
from fifc.model import Model, load


class SharedModel:
    """A model that follows its file."""

    def __init__(self, path: PathLike) -> None:
        self.path = path
        self._read()

    def _read(self) -> None:
        # The header is taken first: if the file changes in between, the next edit reads it again.
        self._header = modelfile.header(self.path)
        self.model = load(self.path)

    @contextmanager
    def edit(self) -> Iterator[Model]:
        """Change the file's latest model. The change is on disk when the block ends."""
        with modelfile.locked(self.path):
            if modelfile.header(self.path) != self._header:
                self._read()
            yield self.model
            self.model.save(self.path)
            self._header = modelfile.header(self.path)

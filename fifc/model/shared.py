"""Changing a model file that other commands may be changing too."""

from collections.abc import Iterator
from contextlib import contextmanager

from fifc.model import modelfile
from fifc.model.editor import Editor
from fifc.model.state import State
from fifc.scoring.cutoff import Rule
from fifc.table.files.atomic import PathLike


class SharedModel:
    """A model that follows its file."""

    def __init__(self, path: PathLike) -> None:
        self.path = path
        self._read()

    def _read(self) -> None:
        # The header is taken first: if the file changes in between, the next edit reads it again.
        self._header = modelfile.header(self.path)
        self._editor = Editor(modelfile.read(self.path))

    @property
    def state(self) -> State:
        return self._editor.state

    def refresh(self) -> bool:
        """Read the file again if another command has changed it, and say whether one had."""
        if has_changed := modelfile.header(self.path) != self._header:
            self._read()
        return has_changed

    def with_rule(self, rule: Rule) -> State:
        """The state that this cut-off rule would lead to. Nothing is saved."""
        return self._editor.with_rule(rule)

    @contextmanager
    def edit(self) -> Iterator[Editor]:
        """Change the file's latest model. The change is on disk when the block ends."""
        with modelfile.locked(self.path):
            self.refresh()
            before = self.state
            try:
                yield self._editor
                self._editor.save(self.path)
            except BaseException:
                # What is not on disk must not seem to have happened.
                self._editor.restore(before)
                raise
            self._header = modelfile.header(self.path)

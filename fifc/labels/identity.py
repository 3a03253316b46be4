"""When two rows are the same row, although they came from different files or frames."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import compress, product

import numpy as np

from fifc.arrays import Bools, Ints
from fifc.table.column import Column
from fifc.table.parse.values import meanings
from fifc.table.rows import Rows
from fifc.table.unicode import canonical, normalise


def same_rows(
    rows: Rows, context: Rows, other_rows: Rows, other_context: Rows, inputs: Sequence[Column]
) -> Bools:
    """Which of the rows agree with one of the others in every column that both have."""
    our_keys, their_keys = fingerprints(rows, inputs), fingerprints(other_rows, inputs)
    found, alike = np.isin(our_keys, their_keys), np.isin(their_keys, our_keys)
    theirs = named_like(other_context, context)
    shared = [name for name in context.texts if name in theirs.texts]
    if not (shared and found.any()):
        return found
    matched = np.zeros(found.sum(), bool)
    ours = _in_one_spelling(context.take(found), shared)
    theirs = _in_one_spelling(theirs.take(alike), shared)
    for (our_rows, names), (their_rows, their_names) in product(*map(_sources, (ours, theirs))):
        both = [Column(name, "text") for name in names & their_names]
        matched[our_rows] |= np.isin(
            (our_keys[found] + fingerprints(ours, both))[our_rows],
            (their_keys[alike] + fingerprints(theirs, both))[their_rows],
        )
    found[found] = matched
    return found


def fingerprints(rows: Rows, columns: Sequence[Column]) -> Ints:
    """(rows,) 64-bit hashes, equal where the values in `columns` are, in any column order."""
    total = np.zeros(len(rows), np.uint64)
    for column in columns if len(rows) else ():
        if (texts := rows.texts.get(column.name)) is not None:
            blanks = dict.fromkeys(column.blank_words, "")
            spelled = map(canonical if column.any_spelling else column.key, (*texts.values, ""))
            cleaned = (blanks.get(text, text) for text in spelled)
            cells = np.array(list(map(_hash, cleaned)), np.uint64)[texts.codes]
        else:
            numbers = column.encode(rows) + 0.0  # Adding zero turns -0.0 into 0.0.
            cells = np.where(np.isnan(numbers), np.nan, numbers).view(np.uint64)
        # The bits are mixed first, so that the sum changes if two columns swap values.
        mixed = cells ^ np.uint64(_hash(column.name))
        for odd in (0x9E3779B97F4A7C15, 0xD6E8FEB86659FD93):
            mixed = (mixed ^ (mixed >> np.uint64(32))) * np.uint64(odd)
        total += mixed ^ (mixed >> np.uint64(32))
    return total.view(np.int64)


def _hash(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(errors="replace"), digest_size=8).digest())


def named_like(context: Rows, other: Rows) -> Rows:
    """A column that differs from one of `other` only in case and spaces takes its name."""
    spare = {normalise(name): name for name in other.texts if name not in context.texts}
    renamed = {
        name if name in other.texts else spare.pop(normalise(name), name): texts
        for name, texts in context.texts.items()
    }
    return replace(context, texts=renamed)


def _in_one_spelling(context: Rows, names: Sequence[str]) -> Rows:
    """Respell the cells, because a file may have "1.50" where a frame has 1.5."""
    texts = context.texts
    return replace(context, texts={n: texts[n].renamed(meanings(texts[n].values)) for n in names})


def _sources(context: Rows) -> Iterator[tuple[Bools, set[str]]]:
    """Group the rows by the columns that their tables had, and name those columns."""
    had = np.column_stack([texts.codes >= 0 for texts in context.texts.values()])
    for pattern in np.unique(had, axis=0):
        yield (had == pattern).all(axis=1), set(compress(context.texts, pattern))

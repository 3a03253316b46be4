"""A split on a category's code in words, for the comments in a printed tree."""

from bisect import bisect_left

from fifc.table.column import Column
from fifc.table.expressions.tokens import quote
from fifc.wording import shortened

_MOST_NAMED = 5


def sides_in_words(column: Column, threshold: float, blank_below: bool) -> tuple[str, str]:
    """What the cells below the threshold are, and what the others are.

    Codes rise with rarity, so the commonest categories lie below. Both sides name the same list,
    one with "one of" and the other with "none of". Blanks are named if training saw any.
    """
    first_above = bisect_left(column.codes, threshold)
    rare_count = len(column.codes) - first_above
    names_below = first_above <= _MOST_NAMED or rare_count > _MOST_NAMED
    if not names_below:
        named = [*map(_quoted, column.categories[first_above:]), "a new category"][:rare_count]
    elif first_above <= _MOST_NAMED:
        named = [*map(_quoted, column.categories[:first_above]), "a new category"][:first_above]
    else:
        rarest = _quoted(column.categories[first_above - 1])
        named = [f"the {first_above} commonest (down to {rarest})"]
    if blank_below == names_below and (column.blanks or not named):
        named.append("blank")

    name = column.name if column.name.isidentifier() else _quoted(column.name)
    is_one = len(named) == 1 and not (names_below and first_above > _MOST_NAMED)
    verbs = ("is", "is not") if is_one else ("is one of", "is none of")
    inside, outside = (f"{name} {verb} {', '.join(named) or 'no values'}" for verb in verbs)
    return (inside, outside) if names_below else (outside, inside)


def _quoted(text: str) -> str:
    """A quote in the text is doubled, as `fifc label --where` would have it."""
    return quote(shortened(text))

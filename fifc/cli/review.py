"""fifc review"""

import re
import shutil
import sys
import textwrap
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

import click

from fifc.cli.feedback import by_option
from fifc.cli.keyboard import keys
from fifc.cli.options import model_option, reading_options
from fifc.cli.status import show_cutoff, show_labels
from fifc.cli.terminal import console, remark, show, show_table
from fifc.labels.store import VERDICTS
from fifc.model.privacy import newly_held
from fifc.model.shared import SharedModel
from fifc.model.state import State
from fifc.options import Reading
from fifc.review.loop import Review
from fifc.review.question import Question
from fifc.scoring.phrases import remarks_on
from fifc.wording import counted, safe, shortened, spell

ANSWERS = ("anomaly", "normal", "group", "skip", "undo", "quit")
MOST_VALUES_SHOWN = 4
MOST_REASONS_SHOWN = 6


@click.command()
@click.argument("data")
@click.option("--web", is_flag=True, help="Review in a browser, on this machine only.")
@click.option("--port", type=click.IntRange(0, 65535), metavar="N", help="[default: a free one]")
@click.option("--no-open", is_flag=True, help="Only print the page's address.")
@by_option
@model_option
@reading_options
def command(
    data: str,
    web: bool,
    port: int | None,
    no_open: bool,
    by: str | None,
    model_path: str,
    reading: Reading,
) -> None:
    """Judge the rows of DATA that teach the most. Every answer is saved and learned at once.

    The keys are a (anomaly), n (normal), s (skip), u (undo) and q (quit). Where more rows are like
    the one shown, g and then a or n labels them all. From a pipe, give one answer a line, such as
    n or ga. Run it again to go on where you left off.

    \b
    Examples:
      fifc review data.csv
      fifc review data.csv --web --by ann
    """
    if not web and (no_open or port is not None):
        raise click.UsageError("--port and --no-open go with --web.")
    if data == "-":
        raise click.UsageError("The answers come from standard input, so DATA must be a file.")
    shared = SharedModel(model_path)
    table = shared.state.open_rows(data, reading)
    review = Review(shared, table)
    for note in table.notes:
        remark(note)
    if review.invalid_rows:
        remark(f"Passing over {review.invalid_rows}.")
    if len(review.positions) < review.table_rows - review.invalid_count:
        kept = f"{len(review.positions):,} of the {review.table_rows:,} rows"
        remark(f"Reviewing {kept}: the oddest, and a random sample. Groups count only those.")
    before = shared.state
    if web:
        from fifc.review.web.events import Events
        from fifc.review.web.page import Page
        from fifc.review.web.server import Server

        server = Server(Page(review, by, Events(data, reading)), port or 0)
        show(server.address)
        remark("The review is at that address until you end it there, or press Ctrl-C here.")
        server.run(open_browser=not no_open)
    else:
        with _answers() as answers:
            _converse(review, answers, by)
    if notice := newly_held(model_path, before, shared.state):
        remark(notice)
    show()
    show_labels(shared.state)
    show_cutoff(shared.state)
    remark(f"To compile the model into a scorer, run: {review.export_command}")


def _converse(review: Review, answers: Iterator[str], by: str | None) -> None:
    while question := review.ask():
        _show_question(question, review.shared.state)
        _show_group(question)
        answer, whole_group = _ask(question, answers)
        if answer == "quit":
            return
        if answer == "skip":
            review.skip(question)
        elif answer != "undo":
            review.answer(question, answer == "anomaly", whole_group=whole_group, by=by)
            if question.copies and not whole_group:
                copies = counted(question.copies, "other row")
                remark(f"That also settles {copies} with the very same values.")
        elif not review.undo():
            remark("There is nothing to undo.")
    remark("Every row under review has been judged or skipped.")


def _ask(question: Question, answers: Iterator[str]) -> tuple[str, bool]:
    """The answer, and whether it is meant for the whole group. A second g takes back the first."""
    size, whole_group = len(question.group), False
    group = f"[g]roup of {size:,}  [s]kip all" if size > 1 else "[s]kip"
    while True:
        if whole_group:
            prompt = f"All {counted(size, 'row')}: [a]nomaly  [n]ormal  [g]o back"
        else:
            prompt = f"[a]nomaly  [n]ormal  {group}  [u]ndo  [q]uit"
        click.echo(f"{prompt} > ", nl=False, err=True)
        remark(answer := next(answers, "quit"))
        if answer != "group":
            return answer, whole_group
        whole_group = not whole_group


def _meaning(typed: str) -> str | None:
    return next((each for each in ANSWERS if typed.lower() in (each, each[0])), None)


@contextmanager
def _answers() -> Iterator[Iterator[str]]:
    if not sys.stdin.isatty():
        yield _lines()
        return
    with keys() as pressed:
        yield _keyed(pressed)


def _keyed(pressed: Iterator[str]) -> Iterator[str]:
    """A key is an answer, unless it is the rest of an answer that is being typed in full."""
    typed = ""
    for key in pressed:
        typed = typed[-10:] + key.lower()
        if typed.endswith(("ano", "und")):
            yield "undo"  # their n has been taken for normal
        elif not typed.endswith(("anoma", "norma", "grou")) and (answer := _meaning(key)):
            yield answer


def _lines() -> Iterator[str]:
    lines = (line.decode("utf-8-sig", "replace").strip() for line in sys.stdin.buffer)
    for line in filter(None, lines):
        verdict = _meaning(re.sub(r"(?i)^(group|g)\s*", "", line))
        if answer := _meaning(line):
            yield answer
        elif verdict in VERDICTS:
            yield from ("group", verdict)
        else:
            # Going on would give each later answer to the wrong row.
            remark()
            raise click.ClickException(f"{line!r} is not one of {', '.join(ANSWERS)}")


def _show_question(question: Question, model: State) -> None:
    explanation, row = question.explanation, question.row
    schema = model.program.schema
    kinds = schema.kinds
    reasons = explanation["reasons"][:MOST_REASONS_SHOWN]
    show()
    click.secho(
        f"Row {question.row_number}: score {explanation['score']:.4g}, "
        f"{'an alert' if explanation['anomaly'] else 'not an alert'} "
        f"(cut-off {model.threshold:.4g}; {counted(len(model.labels), 'label')} so far)",
        bold=True,
    )
    show_table(
        ("odd in", "value", "why"),
        (
            (
                shortened(reason["column"], 28),
                shortened(spell(reason["value"], kinds[reason["column"]]), 24),
                remarks_on(reason, kinds[reason["column"]]),
            )
            for reason in reasons
        ),
    )
    named = {reason["column"] for reason in reasons}
    cells = {
        name: f"{name}={spell(row.values(name)[0], kinds.get(name, 'category'))}"
        for name in (*row.texts, *row.numbers)
        if name not in named
    }
    room = max(shutil.get_terminal_size().lines - len(reasons) - 4, 6)
    room -= _show_cells("context", [cells[n] for n in cells if n not in kinds], room // 2)
    _show_cells("others", [cells[name] for name in kinds if name in cells], room)


def _show_group(question: Question) -> None:
    """The model cannot see context, so the analyst is shown how the group differs in it."""
    if not (more := len(question.group) - 1):
        return
    show(f"{more:,} more like this" + (f": {question.condition}" if question.condition else "."))
    features = {column.name for column in question.program.schema.inputs}
    for name in [name for name in question.rows.texts if name not in features][:MOST_REASONS_SHOWN]:
        counts = Counter(question.rows.values(name))
        shown = [
            shortened(spell(value), 28) + (f" ({count:,})" if count > 1 else "")
            for value, count in counts.most_common(MOST_VALUES_SHOWN)
        ]
        rest = f" and {len(counts) - len(shown):,} more" if len(counts) > len(shown) else ""
        show(f"  {name}: {', '.join(shown)}{rest}")


def _show_cells(title: str, cells: list[str], most_lines: int) -> int:
    # Cells are joined with spaces that do not break, so that a line ends only between them.
    text = "  ".join(safe(cell).replace(" ", "\N{NO-BREAK SPACE}") for cell in cells)
    lines = textwrap.wrap(
        text,
        console().width,
        initial_indent=f"{title + ':':9}",
        subsequent_indent=" " * 9,
        break_on_hyphens=False,
        max_lines=most_lines,
    )
    for line in lines:
        show(line.replace("\N{NO-BREAK SPACE}", " "))
    return len(lines)

"""fifc labels"""

from collections.abc import Iterable, Sequence
from pathlib import Path

import click

from fifc.cli.feedback import editing, signature_options
from fifc.cli.options import model_option, reading_options
from fifc.cli.status import show_cutoff, show_labels
from fifc.cli.terminal import show, show_table
from fifc.errors import FifcError, require
from fifc.labels import listing
from fifc.labels.merge import Disagreement
from fifc.labels.provenance import Signature, spell_time
from fifc.labels.store import VERDICTS, Labels
from fifc.model import modelfile
from fifc.model.editor import Editor
from fifc.model.shared import SharedModel
from fifc.model.state import State
from fifc.options import Reading
from fifc.table.condition import matching
from fifc.table.files.output import writing_csv
from fifc.table.rows import Rows
from fifc.table.source import Batch, open_table
from fifc.wording import counted, numbered, shortened, spell


@click.command()
@model_option
@click.option("--unheeded", is_flag=True, help="Only labels whose rows get the other verdict.")
@click.option("--history", is_flag=True, help="List every change: who, when, what and why.")
@click.option("--undo", is_flag=True, help="Take back the last change.")
@click.option("--remove", multiple=True, type=click.IntRange(1), metavar="N", help="By number.")
@click.option("--remove-where", metavar="CONDITION", help="Remove all that meet a condition.")
@click.option("--import", "source", metavar="FILE", help="Merge a model's labels, or their CSV.")
@click.option("--overrule", is_flag=True, help="Let --import win where the labels disagree.")
@signature_options
@reading_options
def command(
    model_path: str,
    unheeded: bool,
    history: bool,
    undo: bool,
    remove: tuple[int, ...],
    remove_where: str | None,
    source: str | None,
    overrule: bool,
    signature: Signature,
    reading: Reading,
) -> None:
    """List the labels or their history as CSV, remove or import some, or undo the last change.

    \b
    Examples:
      fifc labels > labels.csv
      fifc labels --remove-where "verdict = normal and labelled_by = ann"
      fifc labels --undo
      fifc labels --import colleague.fifc
    """
    removing = bool(remove) or remove_where is not None
    if sum([unheeded, history, undo, removing, source is not None]) > 1:
        raise click.UsageError("Choose one of --unheeded, --history, --undo, --remove, --import.")
    if overrule and source is None:
        raise click.UsageError("--overrule goes with --import.")
    shared = SharedModel(model_path)
    if history:
        return _list_history(shared.state)
    if not (undo or removing or source is not None):
        return _list_labels(shared.state, unheeded)
    with editing(shared) as editor:
        if source is not None:
            theirs = _read_labels(source, reading, editor.state)
            action = f"imported labels from {Path(source).name}"
            merge = editor.import_labels(theirs, signature, action, overrule=overrule)
            outcome = (
                f"Imported {counted(merge.added, 'new label')}; {merge.agreed:,} agreed with "
                f"labels here, and {len(merge.disagreements):,} disagreed."
            )
        elif undo:
            number, change = editor.undo(signature=signature)
            outcome = f"Undid change {number}, in which {change.signature.by} {change}."
        else:
            outcome = _remove(editor, remove, remove_where, signature)
    if undo:
        change.require_undoable()
    show(outcome)
    if source is not None and merge.disagreements:
        _show_disagreements(merge.disagreements, overrule)
    show_labels(editor.state)
    show_cutoff(editor.state)


def _list_labels(model: State, only_unheeded: bool) -> None:
    listed = listing.as_table(model.labels, model.training.schema.kept_inputs)
    batches = listed.pick(model.unheeded()) if only_unheeded else listed.batches()
    _write_csv(listed.names, batches)


def _list_history(model: State) -> None:
    header = ("change", "when", "by", "what", "labels_added", "labels_removed", "note")
    lines = [
        (
            number,
            spell_time(change.signature.at) or None,
            change.signature.by,
            str(change),
            change.added,
            len(change.removed_from),
            change.signature.note,
        )
        for number, change in enumerate(model.history, 1)
    ]
    _write_csv(header, open_table(lines).batches())


def _write_csv(header: Sequence[str], batches: Iterable[Batch]) -> None:
    with writing_csv(header) as writer:
        for batch in batches:
            writer.write(list(batch.cells.values()))


def _remove(editor: Editor, numbers: Sequence[int], where: str | None, signature: Signature) -> str:
    labels, program = editor.state.labels, editor.state.program
    positions = [number - 1 for number in numbers]

    def scored(batch: Batch) -> Rows:
        rows = editor.state.completed_labels.rows.take(batch.positions)
        return Rows(len(batch), {"score": program.score_rows(rows)})

    if where is not None:
        matched = matching(listing.as_table(labels), where, results=scored)
        require(len(matched), "no label meets the condition, so none was removed")
        positions += matched.tolist()
    which = [numbered("label", numbers)] if numbers else []
    which += ["the labels"] if where else []
    editor.forget(positions, signature, f"removed {' and '.join(which)}", where or "")
    return f"Removed {counted(len(set(positions)), 'label')}; `fifc labels --undo` takes that back."


def _read_labels(source: str, reading: Reading, model: State) -> Labels:
    inputs = model.training.schema.kept_inputs
    if not modelfile.is_model(source):
        return listing.from_table(open_table(source, reading), inputs)
    other = modelfile.read(source)
    try:
        return other.labels.retyped(inputs, other.training.schema.kept_inputs)
    except FifcError as error:
        raise FifcError(f"the labels in {source} do not fit this model: {error}") from error


def _show_disagreements(pairs: Sequence[Disagreement], overrule: bool) -> None:
    def signed(label: Labels) -> str:
        (by,), _, (note,) = label.given.signatures()
        said = VERDICTS[label.anomalous.item()] + (f" by {by}" if by else "")
        return f"{said} ({shortened(note, 40)})" if note else said

    def cells(label: Labels) -> str:
        ((record, _),) = label
        return shortened(", ".join(f"{name}={spell(cell)}" for name, cell in record.items()), 120)

    show_table(
        ("label", "here", "imported", "row"),
        ((p.position + 1, signed(p.ours), signed(p.theirs), cells(p.ours)) for p in pairs),
    )
    show("The imported labels won." if overrule else "The labels here stay, unless you --overrule.")

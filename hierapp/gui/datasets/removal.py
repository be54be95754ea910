"""Taking a dataset, or one of its samples, out of the project."""

from __future__ import annotations

from functools import partial

from PySide6.QtWidgets import QComboBox, QWidget

from hierapp.gui.actions import Action
from hierapp.gui.curating.choosing import Question
from hierapp.gui.datasets import work
from hierapp.gui.session import Session
from hierapp.gui.text import counted, natural
from hierapp.gui.widgets import PlainLabel
from hierapp.model import edits

GOES = (
    "What goes: its counts, barcodes, columns, positions and labels, any type that only it had, "
    "and its name in the history and the notes. Once you save, they are gone from the file."
)
STAYS = (
    "What stays: whatever the reference has learned from its cells, mixed with "
    "what it learned from all the others. Build again to be rid of that."
)
COPIES = "Exports and other copies of the project are not changed."
REFERENCE_GOES = "It is the reference's last dataset, so the tree and all annotations go with it."


def removal_actions(session: Session, parent: QWidget, name: str) -> list[Action]:
    return [
        Action(
            "Remove a sample…",
            partial(_ask_of_sample, session, parent, name),
            "account-remove-outline",
            tip="A sample is one value of the batch column",
            enabled=lambda: session.project.datasets[name].batch_column,
        ),
        Action(
            "Remove dataset…", partial(_ask_of_dataset, session, parent, name), "delete-outline"
        ),
    ]


def _ask_of_dataset(session: Session, parent: QWidget, name: str) -> None:
    heading: list[QWidget] = [PlainLabel(f"Remove {name}?", "strong", wrap=True)]
    if set(session.project.labels) == {name}:
        heading.append(PlainLabel(REFERENCE_GOES, "warning", wrap=True))
    remove = partial(edits.remove_dataset, name=name)
    question = _question(session, parent, "Remove a dataset", name, *heading)
    question.ask(partial(session.edit, question.windowTitle(), remove))


def _ask_of_sample(session: Session, parent: QWidget, name: str) -> None:
    dataset, samples = session.project.datasets[name], QComboBox()
    assert dataset.batch_column
    column = dataset.column(dataset.batch_column)
    sizes = dict(zip(column.values, column.sizes, strict=True))
    for sample in sorted(sizes, key=natural):
        samples.addItem(f"{sample} ({counted(sizes[sample], 'cell')})", sample)
    heading = PlainLabel(f"Remove which sample of {name}?", "strong", wrap=True)
    question = _question(session, parent, "Remove a sample", name, heading, samples)

    def remove() -> None:
        job = partial(work.remove_sample, name, samples.currentData())
        session.run(f"Remove a sample of {name}", job)

    question.ask(remove)


def _question(
    session: Session, parent: QWidget, title: str, name: str, *heading: QWidget
) -> Question:
    stays = [STAYS] if name in session.project.labels else []
    facts = (PlainLabel(text, wrap=True) for text in (GOES, *stays, COPIES))
    question = Question(parent, title, *heading, *facts)
    question.ok.setText("Remove")
    question.resize(480, question.heightForWidth(480))
    return question

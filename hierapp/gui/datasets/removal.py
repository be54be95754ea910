"""Taking a dataset, or one of its samples, out of the project."""

from __future__ import annotations

from functools import partial

from PySide6.QtWidgets import QInputDialog, QWidget

from hierapp.gui.actions import Action
from hierapp.gui.questions import present
from hierapp.gui.session import Session
from hierapp.model import edits
from hierapp.model.errors import UserError
from hierapp.model.progress import Progress
from hierapp.model.project import Project


def removal_actions(session: Session, parent: QWidget, name: str) -> list[Action]:
    return [
        Action(
            "Remove a sample…",
            partial(_choose_sample, session, parent, name),
            "account-remove-outline",
            tip="A sample is one value of the batch column",
            enabled=lambda: session.project.datasets[name].batch_column,
        ),
        Action("Remove dataset", partial(_remove_dataset, session, name), "delete-outline"),
    ]


# The history is saved, so these steps do not name the patient who was removed.
def _remove_dataset(session: Session, name: str) -> None:
    session.edit("Remove a dataset", lambda project: edits.remove_dataset(project, name))
    _confirm(session, name)


def _choose_sample(session: Session, parent: QWidget, name: str) -> None:
    dataset = session.project.datasets[name]
    assert dataset.batch_column
    dialog = QInputDialog(parent)
    dialog.setWindowTitle("Remove a sample")
    dialog.setLabelText("Remove all the cells of:")
    dialog.setComboBoxItems(list(dataset.column(dataset.batch_column).values))
    dialog.setOkButtonText("Remove")
    dialog.textValueSelected.connect(partial(_remove_sample, session, name))
    present(dialog)


def _remove_sample(session: Session, name: str, sample: str) -> None:
    def job(project: Project, progress: Progress) -> Project:
        if name not in project.datasets:
            raise UserError(f"{name} has already been removed, with all its samples.")
        return edits.remove_sample(project, name, sample, progress)

    session.run(f"Remove a sample of {name}", job, partial(_confirm, session, sample))


def _confirm(session: Session, what: str) -> None:
    message = f"{what} is removed. Once you save, its data are gone from the project's file."
    session.report(message, Action("Undo", session.undo_stack.undo), problem=False)

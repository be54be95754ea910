"""`hierapp build`, `extend`, `annotate` and `refine`."""

from __future__ import annotations

import argparse
import sys
from dataclasses import fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from hierapp.cli.bar import progress_bar
from hierapp.model.progress import Progress
from hierapp.model.settings import AnnotateSettings, BuildSettings, Settings

if TYPE_CHECKING:
    from hierapp.model.project import Project

S = TypeVar("S", bound=Settings)


def add_commands(commands: argparse._SubParsersAction) -> None:
    for name, settings, about in (
        ("build", BuildSettings, "learn a reference and its tree from labelled datasets"),
        ("extend", Settings, "add labelled datasets to a reference"),
        ("annotate", AnnotateSettings, "label new samples, and find their novel cells"),
        ("refine", AnnotateSettings, "give the reference's coarsely labelled cells finer types"),
    ):
        parser = commands.add_parser(name, help=about, description=f"{about.capitalize()}.")
        parser.set_defaults(run=_run, command=name, parser=parser, project=None, files=[])
        parser.set_defaults(labels=None, split_by=None, label_sheet=None, csv=None, report=None)
        if name != "build":
            parser.add_argument("project", type=Path, metavar="PROJECT.hier")
        if name != "refine":
            parser.add_argument("files", type=Path, nargs="+", metavar="FILE")
            _add_column(parser, "--batch", "The column that says which run or donor a cell is from")
        if name in ("build", "extend"):
            _add_column(parser, "--labels", "The column of cell types")
            parser.add_argument(
                "--split-by",
                metavar="COLUMN",
                help="Match labels separately for each value of this column, such as a condition.",
            )
            parser.add_argument(
                "--label-sheet",
                type=Path,
                metavar="SHEET",
                help="A table of labels to join to the one FILE by barcode.",
            )
        else:
            parser.add_argument("--csv", type=Path, help="Write a row for every cell here.")
            parser.add_argument(
                "--report", type=Path, metavar="FOLDER", help="Write a PDF for each dataset here."
            )
        parser.add_argument(
            "-o",
            "--output",
            type=Path,
            metavar="OUT.hier",
            required=name in ("build", "extend"),
            help="Save the project here.",
        )
        _add_settings(parser, settings)


def _add_column(parser: argparse.ArgumentParser, option: str, about: str) -> None:
    parser.add_argument(
        option, metavar="COLUMN", help=f'{about}. Guessed if left out; "" for none.'
    )


def _add_settings(parser: argparse.ArgumentParser, kind: type[Settings]) -> None:
    for entry in fields(kind):
        parser.add_argument(
            f"--{entry.name.replace('_', '-')}",
            type=type(entry.default),
            default=entry.default,
            choices=entry.metadata["choices"],
            help=f"{entry.metadata['explanation']} Default: {entry.default}.".replace("%", "%%"),
        )


def _settings(kind: type[S], arguments: argparse.Namespace) -> S:
    return kind(**{entry.name: getattr(arguments, entry.name) for entry in fields(kind)})


def _run(arguments: argparse.Namespace) -> None:
    if not (arguments.output or arguments.csv or arguments.report):
        arguments.parser.error("say where the result goes: --csv, --report or -o")
    if arguments.label_sheet and len(arguments.files) > 1:
        arguments.parser.error("--label-sheet goes with a single FILE")

    from hierapp.io import bundle
    from hierapp.io.exports.cell_table import write_cell_table
    from hierapp.io.writing import check_outputs
    from hierapp.model.project import Project

    inputs = [*arguments.files, *filter(None, [arguments.label_sheet])]
    projects = list(filter(None, [arguments.project]))
    check_outputs(list(filter(None, [arguments.output, arguments.csv, arguments.report])), inputs)
    check_outputs(list(filter(None, [arguments.csv])), projects)
    with progress_bar() as progress:
        project = Project()
        if arguments.project:
            project = bundle.load(arguments.project, progress.part(0, 0.05, "Opening the project"))
            project.require_reference()
        project, names = _with_files(project, arguments, progress.part(0.05, 0.15))
        project = _worked(project, names, arguments, progress.part(0.15, 0.9))
        if arguments.output:
            bundle.save(project, arguments.output, progress.part(0.9, 0.93, "Saving"))
        if arguments.csv:
            write_cell_table(project, names, arguments.csv, progress.part(0.93, 0.96, "Writing"))
        if arguments.report:
            from hierapp.jobs.export import export

            targets = {"report": arguments.report}
            export(project, targets, names, progress.part(0.96, 1), inputs=[*inputs, *projects])
    print(*_outcome(project, names), sep="\n", file=sys.stdout)


def _with_files(
    project: Project, arguments: argparse.Namespace, progress: Progress
) -> tuple[Project, list[str]]:
    """The project with the files added, and the datasets that the command is about."""
    if not arguments.files:
        return project, list(project.labels)
    from hierapp.io.reading import read_dataset
    from hierapp.model.columns import choose_columns

    names = []
    for path, part in progress.split(arguments.files):
        dataset = read_dataset(path, part)
        if arguments.label_sheet:
            from hierapp.io.readers.label_sheet import with_label_sheet

            dataset = with_label_sheet(dataset, arguments.label_sheet)
        dataset = choose_columns(dataset, arguments.labels, arguments.batch)
        if arguments.split_by in dataset.columns:
            dataset = replace(dataset, split_column=arguments.split_by)
        dataset = project.named_apart(dataset)
        project = project.with_dataset(dataset)
        names.append(dataset.name)
    if arguments.split_by and not any(project.datasets[name].split_column for name in names):
        project.datasets[names[0]].column(arguments.split_by)
    return project, names


def _worked(
    project: Project, names: list[str], arguments: argparse.Namespace, progress: Progress
) -> Project:
    if arguments.command == "build":
        from hierapp.jobs.build import build

        return build(project, names, _settings(BuildSettings, arguments), progress)
    if arguments.command == "extend":
        from hierapp.jobs.extend import extend

        return extend(project, names, _settings(Settings, arguments), progress)
    from hierapp.jobs.annotate import annotate

    return annotate(project, names, _settings(AnnotateSettings, arguments), progress)


def _outcome(project: Project, names: list[str]) -> list[str]:
    from hierapp.model.annotation import Status

    lines = []
    for name in names:
        dataset, annotation = project.datasets[name], project.annotations.get(name)
        batch = f'batches from "{dataset.batch_column}"' if dataset.batch_column else "one batch"
        if annotation and not project.is_out_of_date(name):
            shares = (f"{(annotation.status == s).mean():.0%} {s.name.lower()}" for s in Status)
            found = f"{project.embeddings[name].genes_found:.0%} of the reference's genes found"
            result = f"{found}; {', '.join(shares)}. It {annotation.fit.verdict}"
        else:
            result = f'{len(project.labels[name].values)} labels from "{dataset.label_column}"'
        lines.append(f"{name}: {dataset.n_cells:,} cells, {batch}; {result}.")
    return lines

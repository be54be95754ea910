"""A survey as facts for a program, and as lines for a person."""

from __future__ import annotations

from typing import Any

import numpy as np

from hierapp.io.readers.survey import Survey
from hierapp.model.quality import MEASURES


def facts(survey: Survey) -> dict[str, Any]:
    """`cells`, `genes` and `count_sum` are as stored, before anything is left out or joined."""
    dataset, total = survey.dataset, survey.count_sum
    labels = dataset.labels() if dataset.label_column and _has_types(survey) else None
    return {
        "name": dataset.name,
        "format": survey.format,
        "cells": survey.n_barcodes,
        "genes": survey.chosen.n_genes,
        "count_sum": int(total) if total is not None and total.is_integer() else total,
        "cells_kept": dataset.n_cells,
        "distinct_genes": len(dataset.genes),
        "antibodies": list(dataset.antibodies),
        "matrices": [
            {
                "place": matrix.place,
                "holds": matrix.values.description,
                "genes": matrix.n_genes,
                "used": matrix is survey.chosen,
            }
            for matrix in survey.matrices
        ],
        "label_columns": {title: len(values.values) for title, values in dataset.columns.items()},
        "label_column": dataset.label_column,
        "batch_column": dataset.batch_column,
        "cell_types": dict(zip(labels.values, labels.sizes.tolist(), strict=True))
        if labels
        else {},
        "not_cell_types": list(dataset.not_types),
        "medians": {
            title: round(float(np.nanmedian(dataset.measures[title])), 2)
            for title in MEASURES
            if title in dataset.measures
        },
        "notes": [*dataset.notes, *guesses(survey)],
    }


def headline(survey: Survey) -> str:
    dataset = survey.dataset
    genes = f"{len(dataset.genes):,} genes" if dataset.genes else "no counts"
    return f"{survey.format}: {dataset.n_cells:,} cells, {genes}"


def guesses(survey: Survey) -> list[str]:
    dataset = survey.dataset
    chosen = {"labels": dataset.label_column, "batches": dataset.batch_column}
    return [
        f'The name of the column "{title}" suggests that it holds the {role}.'
        if title
        else f"No column's name suggests that it holds the {role}."
        for role, title in chosen.items()
        if dataset.columns
    ]


def summary(survey: Survey) -> list[str]:
    found = facts(survey)
    total = "none stored" if survey.count_sum is None else f"{survey.count_sum:,.0f}"
    lines = {
        "Counts": total,
        "Medians": ", ".join(f"{title} {n:,g}" for title, n in found["medians"].items()),
        "Columns": ", ".join(f"{title} ({n:,})" for title, n in found["label_columns"].items()),
        "Labels": found["label_column"],
        "Cell types": ", ".join(f"{text} ({n:,})" for text, n in found["cell_types"].items()),
        "Not cell types": ", ".join(found["not_cell_types"]),
        "Batches": found["batch_column"],
    }
    return [
        found["name"],
        headline(survey),
        *(f"{title}: {text or 'none'}" for title, text in lines.items()),
        *found["notes"],
    ]


def _has_types(survey: Survey) -> bool:
    dataset = survey.dataset
    return bool(dataset.types_in(dataset.label_column or "").values)

"""The figures as tables, for spreadsheets and for the report."""

from collections.abc import Mapping
from typing import Any

from facevet.metrics.summary import Summary

Rows = list[dict[str, Any]]

TABLE_NAMES = ("summary", "attack_types", "confusion", "classes", "by")


def tables_of(figures: Summary) -> dict[str, Rows]:
    """Each of `TABLE_NAMES` that has rows."""
    data_sets = figures["data_sets"] if len(figures["data_sets"]) > 1 else {}
    parts = {
        "all": figures,
        **{f"data set {name}": part for name, part in data_sets.items()},
        **{f"{name} level": part for name, part in figures["levels"].items()},
    }

    def section(key: str, column: str) -> Rows:
        return [
            {"part": name, column: entry, **_flat(values)}
            for name, part in parts.items()
            for entry, values in part[key].items()
        ]

    tables = (
        [{"part": name, **_flat(part)} for name, part in parts.items()],
        section("attack_types", "attack_type"),
        section("confusion", "label"),
        section("classes", "label"),
        [
            {"column": column, "value": value, **_flat(part)}
            for column, parts_by in figures["by"].items()
            for value, part in parts_by.items()
        ],
    )
    return {name: rows for name, rows in zip(TABLE_NAMES, tables, strict=True) if rows}


def _flat(figures: Mapping[str, Any]) -> dict[str, Any]:
    """The plain values, each followed by the ends of its interval if it can have one."""
    row = {}
    for key, value in figures.items():
        if not isinstance(value, dict | list):
            row[key] = value
        if key in figures.get("intervals", {}):
            row[f"{key}_low"], row[f"{key}_high"] = figures["intervals"][key] or (None, None)
    return row

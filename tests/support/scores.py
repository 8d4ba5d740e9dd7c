"""Score files for tests."""

import csv


def write_scores(path, rows):
    """Rows are dicts. One without a `path` is named by its position."""
    rows = [{"path": f"{number}.jpg", **row} for number, row in enumerate(rows)]
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list({key: None for row in rows for key in row}))
        writer.writeheader()
        writer.writerows(rows)
    return path


def rows_of(label, scores, **cells):
    return [{"label": label, "score": score, **cells} for score in scores]


def read_csv(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))

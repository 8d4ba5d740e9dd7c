import json
import os

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from facevet.core.errors import DataError
from facevet.evaluation import evaluate_scores
from facevet.report.evaluation import write_report
from tests.support import run_facevet
from tests.support.media import portrait, save
from tests.support.scores import read_csv, rows_of, write_scores

CLEAN = "path,label,attack_type,score\na.jpg,bona_fide,,0.25\nb.jpg,attack,print,0.75\nc.jpg,attack,print,0.125\nd.jpg,bona_fide,,\n"  # noqa: E501


@pytest.fixture
def judged(tmp_path):
    def judge(content, **options):
        path = tmp_path / "theirs.csv"
        if isinstance(content, str):
            path.write_text(content, encoding="utf-8")
        else:
            write_scores(path, content)
        return evaluate_scores(path, tmp_path / "out", **options).figures

    return judge


def test_the_command_reports_the_worst_attack_type(tmp_path):
    rows = [
        *rows_of("bona_fide", [0.1] * 20),
        *rows_of("attack", [0.9] * 90, attack_type="print"),
        *rows_of("attack", [0.2] * 5 + [0.9] * 5, attack_type="replay"),
    ]
    out = tmp_path / "out"
    done = run_facevet("evaluate", "--scores", write_scores(tmp_path / "s.csv", rows), "--out", out)
    assert done.returncode == 0, done.stderr
    figures = json.loads((out / "metrics.json").read_text())
    expected = {
        "apcer": 0.5,
        "apcer_pooled": 0.05,
        "bpcer": 0,
        "hter": 0.025,
        "acer": 0.25,
        "auc": 1,
        "eer": 0,
        "scored": 120,
        "unscored": 0,
    }
    assert {key: figures[key] for key in expected} == pytest.approx(expected)
    assert figures["worst_attack_type"] == "replay"
    assert "50.0%" in done.stdout
    assert "replay" in (out / "report.html").read_text(encoding="utf-8")
    types = read_csv(out / "tables" / "attack_types.csv")
    assert [(row["attack_type"], row["passed"]) for row in types] == [
        ("print", "0"),
        ("replay", "5"),
    ]


def test_a_file_as_a_spreadsheet_saves_it_gives_the_same_figures(judged):
    saved = (
        "\ufeffMy scores;;;\r\n\r\nFile;LABEL;Attack Type;Score\r\na.jpg;Live;;0,25\r\n;;;\r\n"
        "b.jpg;SPOOF;print;7,5E-1\r\nc.jpg;Fake;Print; 0,125 \r\nd.jpg;Bona Fide;;\r\n"
    )
    assert judged(saved) == judged(CLEAN)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("0.75", "high", "row 3: score 'high' is not a number"),
        ("0.75", "inf", "row 3: score 'inf' is not a number"),
        ("0.75", "1e999", "row 3: score '1e999' is not a number"),
        ("b.jpg,attack", "b.jpg,1", "row 3: the label '1' is ambiguous"),
        ("b.jpg,attack", "b.jpg,", "row 3: the label is empty"),
        ("b.jpg", "", "row 3: the path is empty"),
        ("0.75", "0,75", "row 3: it has 5 cells"),
        ("score", "points", "has no column 'score'"),
        (CLEAN.partition("\n")[2], "", "has a header and no rows"),
    ],
)
def test_bad_input_is_named_and_the_earlier_results_stay(judged, tmp_path, old, new, message):
    judged(CLEAN)
    before = {path: path.read_bytes() for path in (tmp_path / "out").rglob("*.*")}
    with pytest.raises(DataError, match=message):
        judged(CLEAN.replace(old, new))
    assert {path: path.read_bytes() for path in (tmp_path / "out").rglob("*.*")} == before


def test_verdicts_come_from_the_option_then_the_file_then_one_half(judged):
    rows = rows_of("bona_fide", [0.3, 0.5]) + rows_of("attack", [0.7, 0.9])
    assert judged(rows)["bpcer"] == 0.5
    stated = [
        row | {"verdict": word}
        for row, word in zip(rows, ["Undetermined", "spoof", "live", "attack"], strict=True)
    ]
    figures = judged(stated)
    assert (figures["bpcer"], figures["apcer"], figures["accept_below"]) == (1, 0.5, None)
    assert judged(stated, threshold=0.6)["hter"] == 0
    with pytest.raises(DataError, match="row 2: the verdict is bona_fide but the score is empty"):
        judged([{"label": "live", "score": "", "verdict": "live"}])
    with pytest.raises(DataError, match="row 2: the verdict 'ok' is unknown"):
        judged([{"label": "live", "score": 0.1, "verdict": "ok"}])


def test_margins_are_judged_at_their_own_threshold(judged):
    rows = rows_of("bona_fide", [-3, -0.2]) + rows_of("attack", [0.1, 4])
    assert judged(rows, threshold=0)["hter"] == 0
    assert any("outside 0 to 1" in note for note in judged(rows)["notes"])


def test_rates_by_a_column(judged):
    rows = rows_of("live", [0.1, 0.9], Camera="front") + rows_of("live", [0.1], Camera="Back")
    rows += rows_of("spoof", [0.1], Camera="back") + rows_of("spoof", [0.9], Camera="")
    cameras = judged(rows, by=["camera"])["by"]["Camera"]
    rates = {name: (part["bpcer"], part["apcer"]) for name, part in cameras.items()}
    assert rates == {"front": (0.5, None), "Back": (0, 1), "unspecified": (None, 0)}
    with pytest.raises(DataError, match=r"--by lens: .* Camera"):
        judged(rows, by=["lens"])


def test_attacks_of_no_stated_type_are_one_more_type(judged):
    rows = [
        {"label": "attack", "score": score, "attack_type": kind}
        for score, kind in [
            (0.9, "print"),
            (0.1, ""),
            (0.1, "n/a"),
            (0.9, "unspecified"),
            (0.1, ""),
        ]
    ]
    figures = judged(rows)
    assert (figures["worst_attack_type"], figures["apcer"]) == ("unspecified", 0.75)


def test_frames_of_a_recording_pool_by_their_mean_apart_from_its_fake(judged):
    rows = rows_of("real", [0.1, 0.2, 0.9], recording="v1") + rows_of(
        "real", [0.6, ""], recording="v2"
    )
    rows += rows_of("fake", [0.4, 0.8], recording="v1") + rows_of("fake", [0.1], recording="n/a")
    frame, video = judged(rows)["levels"].values()
    assert (frame["samples"], frame["bpcer"], frame["apcer"]) == pytest.approx((8, 0.6, 2 / 3))
    assert (video["samples"], video["bpcer"], video["apcer"]) == (3, 0.5, 0)


def test_intervals_resample_people_and_ungrouped_data_are_marked(judged):
    def rows(column):
        return [
            {"label": label, "score": 0.9 if person < 3 else 0.1, column: f"p{person}"}
            for person in range(10)
            for label in ["live", "spoof"] * 30
        ]

    grouped, loose = judged(rows("subject")), judged(rows("remark"))
    assert (grouped["grouped"], loose["grouped"]) == (True, False)
    assert any("Ungrouped" in note for note in loose["notes"])
    assert grouped["intervals"]["bpcer"][1] > 0.55 > 0.37 > loose["intervals"]["bpcer"][1]
    of_one = judged([row | {"subject": "me"} for row in rows("recording")])
    assert of_one["intervals"] == grouped["intervals"]
    assert any("one person" in note for note in of_one["notes"])


def test_formulas_stay_text_in_every_table(judged, tmp_path):
    judged(rows_of("attack", [0.1], path="=1+1", attack_type="@SUM(A1)", note="+cmd"), by=["note"])
    cells = [
        cell
        for path in tmp_path.glob("out/**/*.csv")
        for row in read_csv(path)
        for cell in row.values()
    ]
    assert {"'=1+1", "'@SUM(A1)", "'+cmd"} <= set(cells)
    assert not [cell for cell in cells if cell.startswith(("=", "@", "+"))]


def test_an_input_in_the_output_folder_is_never_rewritten(tmp_path):
    path = tmp_path / "scores.csv"
    path.write_text(CLEAN)
    assert evaluate_scores(path, tmp_path).figures["apcer"] == 0.5
    assert evaluate_scores(path, tmp_path, threshold=0.1).figures["apcer"] == 0
    with pytest.raises(DataError, match=r"scores\.csv is not as facevet wrote it"):
        evaluate_scores(write_scores(tmp_path / "other.csv", rows_of("live", [0.1])), tmp_path)
    assert path.read_text() == CLEAN


@pytest.mark.parametrize("name", ["scores.csv", "run.json", "metrics.json", "report.html"])
def test_a_file_of_the_users_own_is_never_replaced(judged, tmp_path, name):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / name).write_text("{}")
    with pytest.raises(DataError, match="another folder"):
        judged(CLEAN)
    assert [(path.name, path.read_text()) for path in (tmp_path / "out").iterdir()] == [
        (name, "{}")
    ]


def test_a_column_with_endless_values_is_refused(judged):
    with pytest.raises(DataError, match="over 200 different values"):
        judged([{"label": "attack", "score": 1, "attack_type": f"t{n}"} for n in range(201)])


CELLS = [
    "",
    " ",
    '"',
    ",",
    ";",
    "\n",
    "\0",
    "=",
    "'",
    "|",
    "-",
    "1e308",
    "-1e308",
    "5e-324",
    "0,5",
    "a.mp4",
]
CELLS += ["live", "attack", "undetermined", "unspecified", "score", "data_set", "İ", "٣"]
FUZZED = [
    ["path", "label", "score", "attack_type", "subject", "recording", "verdict"],
    ["a.jpg", "live", "0.1", "", "p", "r", "live"],
    ["b.jpg", "live", "0.6", "", "q", "r", "attack"],
    ["c.jpg", "attack", "0.9", "print", "p", "s", "attack"],
    ["d.jpg", "attack", "0.8", "print", "p", "s", "attack"],
]


# FACEVET_FUZZ=5000 makes it a long run.
@pytest.mark.filterwarnings("error")
@settings(
    max_examples=int(os.environ.get("FACEVET_FUZZ", "120")),
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(
    st.lists(st.tuples(st.integers(0, 4), st.integers(0, 6), st.sampled_from(CELLS)), max_size=5),
    st.sampled_from([None, 0.5]),
)
def test_a_damaged_file_gives_figures_that_add_up_or_a_message(
    judged, tmp_path, changes, threshold
):
    grid = [list(row) for row in FUZZED]
    for row, column, cell in changes:
        grid[row][column] = cell
    try:
        figures = judged("\n".join(map(",".join, grid)), threshold=threshold)
    except DataError as error:
        assert "theirs.csv" in str(error)
    else:
        written = read_csv(tmp_path / "out" / "scores.csv")
        assert figures["scored"] + figures["unscored"] == len(written)


def test_an_accent_stored_in_two_ways_makes_no_second_type_or_person(judged):
    whole, apart = "\N{LATIN SMALL LETTER E WITH ACUTE}cran", "E\N{COMBINING ACUTE ACCENT}cran"
    rows = [
        *rows_of("attack", [0.9], attack_type=whole, subject=whole),
        *rows_of("attack", [0.1], attack_type=apart, subject=apart),
    ]
    figures = judged(rows)
    assert (figures["apcer"], figures["classes"]["attack"]["groups"]) == (0.5, 1)


@pytest.mark.parametrize("cell", ["n/a", "N/A", "NaN", "-nan", "NA", "#N/A", "None", "null", "-"])
def test_a_placeholder_means_unscored(judged, cell):
    figures = judged(CLEAN.replace("d.jpg,bona_fide,,", f"d.jpg,bona_fide,,{cell}"))
    assert (figures["unscored"], figures["bpcer"]) == (1, 0.5)
    assert figures == judged(CLEAN)
    rows = [{"label": "live", "score": 0.1, "verdict": "live"}]
    assert judged([*rows, {"label": "live", "score": cell, "verdict": "n/a"}])["bpcer"] == 0.5


@pytest.mark.parametrize("call", ["--scores a.csv --scores b.csv", "--scores a.csv b.csv"])
def test_several_files_give_figures_for_each_and_for_all(tmp_path, call):
    write_scores(tmp_path / "a.csv", rows_of("live", [0.1, 0.2, 0.9], Camera="x", recording="r"))
    (tmp_path / "b.csv").write_text("file;score;label;camera;video\n0.jpg;0,3;spoof;x;v\n")
    done = run_facevet("evaluate", *call.split(), "--by", "camera", "--out", "out", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    figures = json.loads((tmp_path / "out" / "metrics.json").read_text())
    assert (figures["bpcer"], figures["apcer"], figures["grouped"]) == (1 / 3, 1, True)
    assert {name: of["samples"] for name, of in figures["data_sets"].items()} == {"a": 3, "b": 1}
    assert figures["by"]["Camera"]["x"]["samples"] == 4
    again = evaluate_scores(tmp_path / "out" / "scores.csv", tmp_path / "again", by=["camera"])
    assert again.figures == figures


def test_files_keep_their_own_verdicts_data_sets_and_pictures(tmp_path):
    stated = rows_of("live", [0.6], data_set="lab", verdict="live")
    plain = rows_of("live", [0.6], data_set="Lab") + rows_of("live", [0.1], data_set="field")
    paths = [
        write_scores(tmp_path / "one" / "scores.csv", stated),
        write_scores(tmp_path / "two" / "scores.csv", plain),
    ]
    save(tmp_path / "two" / "0.jpg", portrait())
    evaluation = evaluate_scores(paths, tmp_path / "out")
    rates = {name: part["bpcer"] for name, part in evaluation.figures["data_sets"].items()}
    assert rates == {"one/scores: lab": 0, "two/scores: Lab": 1, "field": 0}
    assert "data:image/jpeg" in write_report(evaluation).read_text("utf-8")
    assert evaluate_scores(paths, tmp_path / "out", threshold=0.7).figures["bpcer"] == 0
    with pytest.raises(DataError, match="is an input"):
        evaluate_scores(paths, tmp_path / "two")
    with pytest.raises(DataError, match="would count twice"):
        evaluate_scores([*paths, paths[0]], tmp_path / "out")

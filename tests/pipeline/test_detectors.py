"""Detectors from outside the package, and frames fed one at a time."""

import io

import numpy as np
import pytest
from PIL import Image

from facevet import Checker, FacevetError
from facevet.pipeline.detectors import Detector, ModelDetector
from facevet.pipeline.judging import Finding
from facevet.pipeline.model import Model
from tests.support.media import as_attack, head, moving, scene
from tests.support.models import model_bytes

LIVE = scene((head(), 60, 20))
ATTACK = as_attack(LIVE)
IN_RGB = {"colour_order": "rgb"}


class Watermark(Detector):
    name, task = "watermark", "liveness"

    def judge_file(self, file):
        if file.read().endswith(b"generated"):
            return Finding("attack", reason="marked_as_generated")
        return Finding("bona_fide")


class MovesRight(Detector):
    name, task, covers = "moves_right", "liveness", ("injected_video",)

    def measure(self, sighting):
        return sighting.face.box.x

    def judge_track(self, track, sampled):
        moved = track[-1].values[self.name] - track[0].values[self.name]
        return Finding("bona_fide") if moved > 20 else Finding("undetermined", reason="no_move")


class Cascade(ModelDetector):
    """Asks a second model only about what its first does not clear."""

    def __init__(self, first, second):
        super().__init__(first)
        self.second = ModelDetector(second)

    def score(self, sighting):
        score = super().score(sighting)
        return score if score < self.card.accept_below else self.second.score(sighting)


def png(pixels):
    Image.fromarray(pixels).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def test_a_file_level_detector_stops_a_file_but_passes_none(model):
    checker = Checker("liveness", model, detectors=[Watermark()])
    for pixels, plain in ((LIVE, "bona_fide"), (scene(), "undetermined")):
        assert checker.check(png(pixels)).verdict == plain
        result = checker.check(png(pixels) + b"generated")
        assert (result.verdict, result.liveness.detector) == ("attack", "watermark")
        assert result.summary == "The watermark check rejects the file: marked as generated."


def test_a_track_level_detector_sees_what_it_measured(model):
    checker = Checker("liveness", model, detectors=[MovesRight()])
    frames = [np.roll(LIVE, 10 * step, axis=1) for step in range(5)]
    passed, stopped = (checker.check(burst, **IN_RGB) for burst in (frames, frames[::-1]))
    assert (passed.verdict, passed.liveness.detector) == ("bona_fide", "liveness_model")
    assert "injected_video" not in passed.not_checked
    assert (stopped.verdict, stopped.liveness.reason) == ("undetermined", "no_move")


def test_a_cascade_takes_the_place_of_the_bundled_model():
    cascade = Cascade(Model(model_bytes()), Model(model_bytes(score=0.5)))
    checker = Checker("liveness", detectors=[cascade])
    assert checker.check(LIVE, **IN_RGB).verdict == "bona_fide"
    assert checker.check(ATTACK, **IN_RGB).liveness.score == pytest.approx(0.5)


def test_two_detectors_cannot_share_a_name(model):
    with pytest.raises(FacevetError, match="its own name"):
        Checker("liveness", model, detectors=[Watermark(), Watermark()])


def test_fed_frames_give_the_result_of_the_same_burst(checker):
    frames = moving([LIVE] * 5 + [ATTACK] * 3)
    watch = checker.watch(face="largest")
    verdicts = [watch.result().verdict]
    for step, frame in enumerate(frames):
        watch.feed(png(frame) if step % 2 else frame, time=step / 2, **IN_RGB)
        verdicts.append(watch.result().verdict)
    assert verdicts == [
        "undetermined",
        *["bona_fide"] * 5,
        "undetermined",
        "undetermined",
        "attack",
    ]
    assert watch.result() == checker.check(frames, fps=2, face="largest", **IN_RGB)


@pytest.mark.parametrize("face", [None, "largest", (115, 60, 90, 115), (0, 0, 9, 9)])
@pytest.mark.parametrize("frames", [moving([LIVE] * 3 + [ATTACK] * 3), [LIVE] * 4])
def test_a_watch_that_is_saved_at_every_frame_judges_as_one_that_is_not(checker, face, frames):
    whole, saved = checker.watch(face=face), checker.watch(face=face).save()
    for step, frame in enumerate(frames):
        resumed = checker.watch(face=face)
        resumed.restore(saved)
        for watch in (whole, resumed):
            watch.feed(frame, time=step / 2, **IN_RGB)
        assert resumed.result() == whole.result()
        saved = resumed.save()


@pytest.mark.parametrize("face_width", [250, 450, 900])
def test_a_large_photo_is_fed_by_its_path_whichever_reduced_copies_it_needs(tmp_path, face_width):
    Image.fromarray(scene((head(face_width), 0, 0), size=(4000, 2000))).save(tmp_path / "a.jpg")
    checker = Checker(threads=1)
    watch = checker.watch()
    watch.feed(tmp_path / "a.jpg")
    fed, checked = watch.result(), checker.check(tmp_path / "a.jpg")
    assert fed.deepfake.score == checked.deepfake.score > 0


def test_a_watch_with_a_short_memory_forgets(checker):
    watch = checker.watch(memory_seconds=2)
    for step, frame in enumerate(moving([ATTACK] * 4 + [LIVE] * 8)):
        watch.feed(frame, time=step / 2, **IN_RGB)
    result = watch.result()
    assert (result.verdict, [face.times for face in result.faces]) == (
        "bona_fide",
        [(3.5, 4, 4.5, 5, 5.5)],
    )


def test_a_bad_frame_is_refused_and_costs_the_watch_nothing(checker):
    watch = checker.watch()
    watch.feed(LIVE, time=1, **IN_RGB)
    before = watch.result()
    for frame, time in ((b"junk", 2), (LIVE, 0.5), ([LIVE, LIVE], 2)):
        with pytest.raises(FacevetError):
            watch.feed(frame, time=time, **IN_RGB)
    assert watch.result() == before

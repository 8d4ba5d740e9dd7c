"""The rules of the challenge, on poses alone, so that thousands of sessions take seconds."""

from collections import Counter
from itertools import cycle, islice, product
from random import Random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from facevet.core.types import Box, Face
from facevet.sessions.challenge import Pose, Run, draw_script, nose_position

POSES = {
    None: Pose(0, 100, 0.75, None),
    "turn_left": Pose(0.4, 100, 0.75, None),
    "turn_right": Pose(-0.4, 100, 0.75, None),
    "closer": Pose(0, 130, 0.75, None),
}
MOVES = ("turn_left", "turn_right", "closer")
SEEDS = st.integers(0, 2**32)


def played(answer, seed=0, fps=5, script=None):
    """`answer` gives the pose, or None for no face, from the run so far and the time."""
    run = Run(script or draw_script(Random(seed)))
    for index in range(44 * fps):
        if pose := answer(run, index / fps):
            run.advance(index, index / fps, pose)
        if run.finding:
            break
    return run


def obedient(run, time):
    return POSES[run.asked]


def outcomes(run):
    return [prompt.outcome for prompt in run.prompts]


@given(SEEDS, st.integers(1, 14), st.booleans())
def test_whoever_follows_the_prompts_passes_on_any_camera(seed, fps, mirrored):
    def answer(run, time):
        pose = obedient(run, time)
        return pose._replace(nose=-pose.nose) if mirrored else pose

    run = played(answer, seed, fps)
    assert run.finding.verdict == "bona_fide"
    assert set(outcomes(run)) == {"made"}
    assert (len(run.prompts), run.mirrored) == (5 + mirrored, mirrored)


@given(SEEDS)
def test_ignored_prompts_end_it_early(seed):
    run = played(lambda *_: POSES[None], seed)
    assert (run.finding.reason, outcomes(run)) == ("no_response", ["no_response"] * 2)
    assert run.prompts[-1].ended < 15


@given(SEEDS)
def test_one_mistake_voids_the_moves_so_far_and_a_second_ends_it(seed):
    def erring(times):
        def answer(run, time):
            if run.asked and run.made == 2 and run.mistakes < times:
                return POSES["turn_left" if run.asked == "closer" else "closer"]
            return obedient(run, time)

        return answer

    once, twice = played(erring(1), seed), played(erring(2), seed)
    assert outcomes(once) == ["made", "made", "wrong_move", *["made"] * 7]
    assert (once.finding.verdict, twice.finding.reason) == ("bona_fide", "wrong_move")


def test_a_move_before_its_prompt_is_a_mistake():
    run = Run(tuple(((0.5, "turn_left"),) * 9 for _ in range(2)))
    moves = [None] * 10 + ["turn_left"] * 3 + [None] + ["turn_left"] * 3
    for index, move in enumerate(moves):
        run.advance(index, index / 10, POSES[move])
    assert [(one.prompt, one.outcome) for one in run.prompts] == [
        ("turn_left", "made"),
        ("look", "wrong_move"),
    ]


def test_one_odd_frame_is_no_move():
    run = played(lambda run, time: POSES["turn_left" if run.asked and time % 1 == 0 else None])
    assert "made" not in outcomes(run)


@given(SEEDS)
def test_turns_as_shallow_as_a_bent_print_never_pass(seed):
    hints = set()

    def answer(run, time):
        hints.add(run.hint)
        pose = obedient(run, time)
        return pose._replace(nose=pose.nose * 0.4)

    assert played(answer, seed).finding.reason == "no_depth"
    assert not hints - {None, "no_depth", "too_close"}


@pytest.mark.parametrize("mirrored", [False, True])
def test_whoever_turns_further_when_told_to_passes_whatever_is_drawn(mirrored):
    def answer(run, time):
        pose = obedient(run, time)
        depth = 1 if run.hint == "no_depth" else 0.4
        return pose._replace(nose=pose.nose * (-depth if mirrored else depth))

    verdicts = Counter(played(answer, seed).finding.verdict for seed in range(300))
    assert verdicts == {"bona_fide": 300}


def test_a_face_that_narrows_as_it_turns_is_a_tilted_print():
    def answer(run, time):
        pose = obedient(run, time)
        return pose._replace(shape=0.6) if pose.nose else pose

    assert played(answer).finding.reason == "no_depth"


def test_a_face_that_leaves_the_picture_starts_again():
    run = played(lambda run, time: None if 2 < time < 3.5 else obedient(run, time))
    assert outcomes(run)[-8:] == ["track_lost", *["made"] * 7]


@given(SEEDS)
def test_progress_only_rises_and_is_the_same_whatever_comes_next(seed):
    def progress_of(seed):
        seen = []
        played(lambda run, time: seen.append(run.progress) or obedient(run, time), seed)
        return list(dict.fromkeys(seen))

    assert progress_of(seed) == sorted(progress_of(seed)) == progress_of(0)


def test_no_sequence_is_likelier_than_1_in_180():
    random = Random(0)
    drawn = Counter(tuple(m for _, m in draw_script(random)[0][:5]) for _ in range(9000))
    assert len(drawn) == 180
    assert max(drawn.values()) < 80


@pytest.mark.parametrize("order", [MOVES, (*MOVES[:2], *MOVES), MOVES[:2]])
def test_a_recording_in_perfect_rhythm_fits_one_draw_and_its_mirror_image(order):
    """It rests until a prompt comes, which no recording can know, but can't choose its move."""
    recorded = list(islice(cycle(order), 20))

    def answer(run, time):
        return POSES[run.asked and recorded[len(run.prompts) - 1]]

    draws = [moves for moves in product(MOVES, repeat=6) if set(moves[:5]) >= set(MOVES[:2])]
    runs = (played(answer, script=(tuple((0.3, move) for move in moves),)) for moves in draws)
    assert (sum(run.finding.verdict == "bona_fide" for run in runs), len(draws)) == (4, 540)


@given(st.lists(st.floats(-0.4, 0.4), min_size=4, max_size=4), st.floats(-1, 1))
def test_tilting_a_flat_face_leaves_its_nose_where_it_was(skew, nose):
    points = np.array([(-20, 0), (20, 0), (40 * nose, 25), (-15, 45), (15, 45)])
    tilted = points @ (np.eye(2) + np.reshape(skew, (2, 2))) + 100
    face = Face(Box(0, 0, 200, 200), tuple(map(tuple, tilted)))
    assert nose_position(face) == pytest.approx(nose, abs=1e-6)

import struct
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from facevet.core.errors import MediaError
from facevet.media.opening import open_clip, open_clips
from facevet.media.sampling import Sampling
from tests.support.media import convert, distance, portrait, read_frames, write_video

PICTURE = portrait()[40:200:2, 120:344:2]
FRAMES = [np.roll(PICTURE, 2 * step, axis=1) for step in range(50)]
EVERY_FRAME = Sampling(mode="all")
H264 = "-c:v libx264 -preset veryfast -crf 16"
VP8 = "-c:v libvpx -deadline realtime -b:v 1M"


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("video") / "clean.mp4", FRAMES)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("b-frames.mp4", f"{H264} -bf 3 -g 12 -x264-params open-gop=1"),
        ("fragments.mp4", "-c copy -movflags frag_keyframe+empty_moov"),
        ("ten-bits.mkv", f"{H264} -pix_fmt yuv420p10le"),
        ("full-range.mkv", f"{H264} -vf scale=out_range=pc -pix_fmt yuv420p10le -color_range pc"),
        ("bt709.MOV", f"{H264} -vf scale=out_color_matrix=bt709 -colorspace bt709"),
        ("wide-pixels.mp4", f"{H264} -vf scale=84:80:flags=lanczos,setsar=4/3"),
        ("hevc.mov", "-c:v libx265 -preset ultrafast -crf 14"),
        ("mjpeg.avi", "-c:v mjpeg -q:v 2"),
        ("mpeg4.avi", "-c:v mpeg4 -q:v 2 -bf 2"),
        ("no-duration.webm", f"{VP8} -live 1"),
        ("stream.jpg", "-c copy -f mpegts"),
        ("flash.flv", "-c copy"),
    ],
)
def test_sampled_frames_are_the_right_ones_in_the_right_colours(clean, tmp_path, name, options):
    frames = list(read_frames(convert(clean, tmp_path / name, options)))
    assert {frame.index // 5 for frame in frames} == set(range(10))
    assert len(frames) <= 12
    assert [f.time for f in frames] == pytest.approx([f.index / 10 for f in frames], abs=0.11)
    for frame in frames:
        assert distance(frame.pixels, FRAMES[frame.index]) < 7
        assert frame.pixels.mean(axis=(0, 1)) == pytest.approx(PICTURE.mean(axis=(0, 1)), abs=4)
        assert frame.pixels.std() == pytest.approx(PICTURE.std(), rel=0.05)


def test_skipping_frames_leaves_the_others_as_they_are(clean, tmp_path):
    video = convert(clean, tmp_path / "b.mp4", f"{H264} -x264-params bframes=3:b-adapt=0")
    every = list(read_frames(video, EVERY_FRAME))
    with open_clip(video, threads=2) as clip:
        some = list(clip.frames(range(1, 50, 3)))
    assert [frame.index for frame in some] == list(range(1, 50, 3))
    assert all(np.array_equal(frame.pixels, every[frame.index].pixels) for frame in some)


@pytest.mark.parametrize(
    ("a", "b", "c", "d", "shown"),
    [
        (0, 1, -1, 0, np.rot90(PICTURE, -1)),
        (-1, 0, 0, -1, np.rot90(PICTURE, 2)),
        (0, -1, 1, 0, np.rot90(PICTURE)),
        (-1, 0, 0, 1, np.fliplr(PICTURE)),
        (0, 1, 1, 0, PICTURE.transpose(1, 0, 2)),
    ],
)
def test_the_rotation_tag_is_obeyed(clean, a, b, c, d, shown):
    content = bytearray(clean.read_bytes())
    matrix = content.rindex(b"tkhd") + 44
    struct.pack_into(">5i", content, matrix, *(value << 16 for value in (a, b, 0, c, d)))
    assert distance(next(read_frames(bytes(content))).pixels, shown) < 6


def in_hdr(transfer):
    """The end of a filter chain, and the options that tag its result."""
    to_hdr = f"zscale=tin=bt709:pin=bt709:min=bt470bg:t={transfer}:p=bt2020:m=bt2020nc:npl=203"
    tags = f"-color_trc {transfer} -color_primaries bt2020 -colorspace bt2020nc"
    return f"{to_hdr},format=yuv420p10le {tags}"


@pytest.mark.parametrize("transfer", ["arib-std-b67", "smpte2084"])
def test_hdr_is_tone_mapped(clean, tmp_path, transfer):
    options = f"{H264} -frames:v 1 -vf {in_hdr(transfer)}"
    (frame,) = read_frames(convert(clean, tmp_path / "hdr.mov", options))
    assert distance(frame.pixels, PICTURE) < 7


@pytest.mark.parametrize(
    ("change", "width"),
    [
        ("scale=out_color_matrix=bt709 -colorspace bt709", 2002),
        ("scale=out_range=pc -color_range pc", 2002),
        ("setsar=3/2", 3003),
        (in_hdr("arib-std-b67"), 2002),
    ],
)
def test_a_large_frame_offers_a_reduced_copy_of_what_it_shows(clean, tmp_path, change, width):
    options = f"{H264} -frames:v 1 -vf scale=2002:160,setsar=1,{change}"
    content = bytearray(convert(clean, tmp_path / "large.mp4", options).read_bytes())
    struct.pack_into(">5i", content, content.rindex(b"tkhd") + 44, 0, 1 << 16, 0, -1 << 16, 0)
    with open_clip(bytes(content)) as clip:
        (frame,) = clip.frames([0])
        assert (frame.width, frame.height, frame.reductions) == (160, width, (1, 2))
        assert frame.pixels.shape == (width, 160, 3)
        halved = cv2.resize(frame.pixels, (80, (width + 1) // 2), interpolation=cv2.INTER_AREA)
        assert distance(frame.coarsest(), halved) < 2


@pytest.mark.parametrize("matrix", [8, 10, 14], ids=["ycgco", "constant luminance", "ictcp"])
def test_a_rare_colour_matrix_is_read_or_refused(clean, tmp_path, matrix):
    options = f"-c copy -bsf:v h264_metadata=matrix_coefficients={matrix}"
    try:
        assert list(read_frames(convert(clean, tmp_path / "v.mkv", options)))
    except MediaError as error:
        assert "colours can't be converted" in str(error)


def test_a_variable_frame_rate_is_sampled_by_time(clean, tmp_path):
    options = (
        f"{H264} -vf setpts=if(lt(N\\,40)\\,N/40\\,N-39)/TB -fps_mode vfr -enc_time_base 1/1000"
    )
    times = [frame.time for frame in read_frames(convert(clean, tmp_path / "v.mkv", options))]
    assert times[-10:] == pytest.approx(range(1, 11), abs=0.01)
    assert {int(time * 2) for time in times[:-10]} == {0, 1}
    assert len(times) <= 13


def test_frames_that_an_edit_hides_are_not_judged(clean, tmp_path):
    frames = list(
        read_frames(convert(clean, tmp_path / "cut.mp4", "-c copy", "-ss 1"), EVERY_FRAME)
    )
    assert len(frames) == 40
    assert distance(frames[0].pixels, FRAMES[10]) < 6


def test_sound_that_outlasts_the_pictures_is_no_break(clean, tmp_path):
    video = convert(clean, tmp_path / "v.mkv", "-c:v copy -c:a flac", "-f lavfi -i sine=d=8")
    assert len(list(read_frames(video, EVERY_FRAME))) == 50


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("index-last.mp4", "-c copy"),
        ("index-first.mp4", "-c copy -movflags faststart"),
        ("fragments.mp4", "-c copy -movflags empty_moov -frag_duration 500000"),
        ("v.mkv", "-c copy"),
        ("no-duration.webm", f"{VP8} -live 1"),
        ("v.avi", "-c:v mjpeg"),
        ("v.flv", "-c copy"),
    ],
)
def test_a_video_that_breaks_off_is_an_error(clean, tmp_path, name, options):
    content = convert(clean, tmp_path / name, options).read_bytes()
    for share in (0.01, 0.3, 0.5, 0.7, 0.9):
        kept = content[: int(len(content) * share)]
        with pytest.raises(MediaError, match="truncated"):
            list(read_frames(kept))
    with pytest.raises(MediaError, match="truncated"):  # As a download that reserved its space.
        list(read_frames(content[: len(content) // 2].ljust(len(content), b"\0")))


def test_tags_that_are_not_utf8_are_no_obstacle(clean, tmp_path):
    tags = "-c copy -metadata title=cafXX -metadata:s:v title=cafXX"
    content = convert(clean, tmp_path / "v.mkv", tags).read_bytes()
    assert len(list(read_frames(content.replace(b"cafXX", b"caf\xe9\xff"), EVERY_FRAME))) == 50


@pytest.mark.parametrize(
    "second",
    [
        "",
        "-output_ts_offset 5",
        "-output_ts_offset 50000",
        "-output_ts_offset 95440",
        "-s 224x160",
    ],
    ids=["restart", "continued", "jump", "wrap", "other size"],
)
def test_appended_transport_streams_play_one_after_the_other(clean, tmp_path, second):
    first = convert(clean, tmp_path / "a.ts", f"{H264} -bf 2").read_bytes()
    other = convert(clean, tmp_path / "b.ts", f"{H264} -bf 2 -vf vflip {second}").read_bytes()
    frames = list(read_frames(first + other + first, EVERY_FRAME))
    assert [frame.time for frame in frames] == pytest.approx(np.arange(150) / 10, abs=0.7)
    for frame, shown in zip(frames, [*FRAMES, *np.flip(FRAMES, 1), *FRAMES], strict=True):
        assert distance(cv2.resize(frame.pixels, (112, 80)), shown) < 7


def test_an_appended_stream_may_have_another_number(clean, tmp_path):
    first = convert(clean, tmp_path / "a.ts", H264).read_bytes()
    other = convert(clean, tmp_path / "b.ts", f"{H264} -vf vflip -mpegts_start_pid 512")
    *_, last = frames = list(read_frames(first + other.read_bytes(), EVERY_FRAME))
    assert len(frames) >= 99
    assert distance(last.pixels, FRAMES[-1][::-1]) < 7


def test_a_transport_stream_that_lost_packets_is_an_error(clean, tmp_path):
    content = convert(clean, tmp_path / "v.ts", f"{H264} -qp 0").read_bytes()
    middle = len(content) // 376 * 188
    with pytest.raises(MediaError, match="breaks off"):
        list(read_frames(content[:middle] + content[middle + 5 * 188 :]))


def test_sound_with_a_cover_has_no_pictures(clean, tmp_path):
    options = "-map 0 -map 1 -frames:v 1 -c:v mjpeg -disposition:v attached_pic"
    with pytest.raises(MediaError, match="no pictures"):
        list(read_frames(convert(clean, tmp_path / "song.m4a", options, "-f lavfi -i sine=d=1")))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("list.m3u8", "#EXTM3U\n#EXT-X-TARGETDURATION:5\n#EXTINF:5,\nclean.mp4\n#EXT-X-ENDLIST\n"),
        ("list.mp4", "ffconcat version 1.0\nfile clean.mp4\n"),
    ],
    ids=["hls", "concat"],
)
def test_a_playlist_is_never_followed(clean, monkeypatch, name, text):
    monkeypatch.chdir(clean.parent)
    clean.with_name(name).write_text(text)
    with pytest.raises(MediaError, match="not a photo or video"):
        list(read_frames(name))


def test_a_video_past_the_length_limit_is_refused(clean, tmp_path):
    with pytest.raises(MediaError, match="limit of 6 hours"):
        list(read_frames(convert(clean, tmp_path / "long.mkv", "-c copy", "-itsscale 5000")))


@given(random=st.randoms())
def test_a_damaged_video_is_read_or_refused(clean, random):
    content = bytearray(clean.read_bytes())
    for _ in range(6):
        content[-random.randrange(1, random.choice([1500, len(content)]))] = random.randrange(256)
    try:
        frames = list(read_frames(bytes(content)))
    except MediaError:
        return
    assert frames


def timed(times, digest=b""):
    return SimpleNamespace(times=times, end=times[-1], digest=digest)


@pytest.mark.parametrize("total", [40, 300])
def test_any_frame_may_be_sampled_and_the_ends_always_are(total):
    draws = [Sampling().select(timed(np.arange(total) / 30, bytes([n]))) for n in range(200)]
    assert set().union(*draws) == set(range(total))
    assert all(draw[0] == 0 and draw[-1] == total - 1 for draw in draws)
    assert all(np.diff(draw).max() < 30 for draw in draws)


def test_the_pictures_choose_the_sampled_frames_and_tags_do_not(clean, tmp_path):
    def sampled(video):
        return [frame.index for frame in read_frames(video)]

    tagged = convert(clean, tmp_path / "other.mkv", "-c copy -metadata title=other")
    assert sampled(tagged) == sampled(clean) == sampled(clean.read_bytes())
    assert sampled(write_video(tmp_path / "edit.mp4", [*FRAMES[:-1], PICTURE])) != sampled(clean)


def test_each_video_stream_is_a_clip_and_a_cover_is_none(clean, tmp_path):
    options = (
        f"-map 0 -map 0 -map 0 {H264} -filter:v:1 vflip,trim=0:2 -filter:v:2 trim=0:0.1 "
        "-c:v:2 mjpeg -disposition:v:2 attached_pic"
    )
    with open_clips(convert(clean, tmp_path / "two.mp4", options)) as clips:
        second, main = sorted(clips, key=lambda clip: clip.end)
        assert (len(main.times), len(second.times)) == (50, 20)
        assert distance(next(main.frames([7])).pixels, FRAMES[7]) < 7
        assert distance(next(second.frames([7])).pixels, FRAMES[7][::-1]) < 7


@given(
    st.sampled_from(["rate", "spread", "random", "all"]),
    st.lists(st.floats(0, 3), max_size=200),
    st.integers(1, 20),
)
def test_sampling_gives_enough_distinct_frames_in_order(mode, gaps, count):
    times = np.cumsum([0, *gaps])
    chosen = Sampling(mode=mode, count=count).select(timed(times))
    assert chosen == sorted(set(chosen))
    assert set(chosen) <= set(range(len(times)))
    assert len(chosen) >= min(count, len(times))

import http.server
import ssl
import subprocess
import sys
import threading

import cv2
import numpy as np
import pytest

from facevet.core.errors import MediaError, ModelError
from facevet.core.types import Box
from facevet.faces import detection
from facevet.faces.detection import detect_faces
from facevet.faces.geometry import overlap, roll_degrees
from facevet.faces.quality import measure_quality
from facevet.faces.yunet import network, weights
from facevet.media.images import read_image
from tests.support import shared
from tests.support.media import head, portrait, scene

FACE = Box(178, 62, 92, 114)


def test_the_face_and_its_landmarks_are_where_they_belong():
    (face,) = detect_faces(portrait())
    assert overlap(face.box, FACE) > 0.8
    expected = [(203, 101), (247, 103), (224, 127), (203, 141), (245, 143)]
    assert np.abs(np.subtract(face.landmarks, expected)).max() < 6


def test_every_face_is_found_largest_first():
    picture = scene(
        (head(60), 0, 0), (head(170), 1200, 300), (head(90), 500, 600), size=(1920, 1080)
    )
    widths = [face.box.width for face in detect_faces(picture)]
    assert widths == pytest.approx([170, 90, 60], rel=0.15)


def test_a_small_face_in_a_large_picture_is_found():
    (face,) = detect_faces(scene((head(50), 3000, 2000), size=(4000, 3000)))
    assert face.box.centre == pytest.approx((3054, 2054), abs=12)


def test_a_face_on_its_side_stays_so_at_a_finer_look():
    picture = np.ascontiguousarray(np.rot90(scene((head(130), 300, 200), size=(1280, 720)), 2))
    (face,) = detect_faces(picture)
    assert measure_quality(picture, face).roll_degrees > 160


def test_a_face_that_fills_the_picture_is_found():
    (face,) = detect_faces(cv2.resize(portrait()[75:165, 179:269], (900, 900)))
    assert face.box.width > 700


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_face_on_its_side_is_found_and_known_as_such(turns):
    upright = portrait()[:300]
    mask = np.zeros(upright.shape[:2], np.uint8)
    mask[FACE.y : FACE.y + FACE.height, FACE.x : FACE.x + FACE.width] = 1
    turned = np.ascontiguousarray(np.rot90(upright, turns))
    (face,) = detect_faces(turned)
    assert overlap(face.box, Box(*cv2.boundingRect(np.rot90(mask, turns).copy()))) > 0.75
    assert measure_quality(turned, face).roll_degrees > 75


def test_dim_webcam_faces_are_known_as_turned_or_upright():
    """Upside down, many are as plain to the detector as others are upright."""
    for file in sorted(shared("data/webcam-screens/attack").glob("*.jpg"))[::8]:
        pictures = read_image(file), np.ascontiguousarray(np.rot90(read_image(file), 2))
        rolls = [roll_degrees(detect_faces(picture)[0]) for picture in pictures]
        assert sum(rolls) == pytest.approx(180, abs=20), file.name


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize(
    "picture", ["portrait().copy()", "np.full((*random.integers(700, 1280, 2), 3), 128, np.uint8)"]
)
def test_memory_stays_level_while_results_are_kept_whatever_the_sizes(picture):
    script = f"""
import numpy as np
from facevet.faces.detection import detect_faces
from tests.support.media import portrait

def megabytes():
    return int(open("/proc/self/statm").read().split()[1]) / 256

random, kept = np.random.default_rng(0), []
for count in range(110):
    kept.append((detect_faces({picture}), np.ones((16, 16, 3), np.uint8), np.zeros(20)))
    if count == 10:
        before = megabytes()
print(megabytes() - before)
"""
    assert float(subprocess.check_output([sys.executable, "-c", script])) < 30


@pytest.mark.parametrize("shape", [(1, 1), (1, 5000), (5000, 2), (3, 700), (240, 320)])
def test_a_blank_picture_of_any_shape_has_no_face(shape):
    assert detect_faces(np.full((*shape, 3), 128, np.uint8)) == []


def test_a_crowd_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(detection, "MAX_FACES", 3)
    with pytest.raises(MediaError, match="more than 3 faces"):
        detect_faces(np.tile(head(60), (2, 2, 1)))


def test_prints_and_dim_webcam_faces_are_found():
    files = sorted(shared("data/nuaa-sample").rglob("*.jpg"))[::12]
    files += sorted(shared("data/webcam-screens/attack").glob("*.jpg"))[::6]
    assert [file.name for file in files if not detect_faces(read_image(file))] == []


@pytest.fixture
def published():
    return shared(f"models/{weights.FILE_NAME}")


@pytest.fixture
def hub(published, tmp_path, monkeypatch):
    """A stand-in for the hub, on a machine without `yuface`."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            if not self.path.startswith("/store/"):  # The hub sends each download elsewhere.
                self.send_response(302)
                self.send_header("Location", f"/store{self.path}")
                self.end_headers()
                return
            server.requests.append(self.path)
            self.send_response(200)
            self.end_headers()
            self.wfile.write(server.content)

    server = http.server.HTTPServer(("127.0.0.1", 0), Handler)
    server.requests, server.content = [], published.read_bytes()
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("platformdirs.user_data_path", lambda _: tmp_path)
    monkeypatch.delenv(weights.FILE_VARIABLE, raising=False)
    for module in (weights, network):
        monkeypatch.setattr(module, "find_spec", lambda _: None)
    network._load.cache_clear()
    yield server
    network._load.cache_clear()
    server.shutdown()
    server.server_close()


def test_the_named_file_and_yuface_give_identical_faces(published, monkeypatch):
    if weights.yuface_weights() is None:
        pytest.skip("needs yuface")
    monkeypatch.delenv(weights.FILE_VARIABLE, raising=False)
    from_package = network.load_detector()(portrait())
    monkeypatch.setenv(weights.FILE_VARIABLE, str(published))
    assert np.array_equal(network.load_detector()(portrait()), from_package)


def test_the_download_happens_once_and_gives_identical_faces(hub, published, monkeypatch, tmp_path):
    downloaded = network.load_detector()(portrait())
    weights.downloaded_weights()
    assert (tmp_path / weights.FILE_NAME).read_bytes() == published.read_bytes()
    assert len(hub.requests) == 1
    monkeypatch.setenv(weights.FILE_VARIABLE, str(published))
    assert np.array_equal(network.load_detector()(portrait()), downloaded)


def test_a_download_with_other_bytes_is_not_kept(hub, tmp_path):
    hub.content = b"something else"
    with pytest.raises(ModelError, match=f"checksum.*{weights.FILE_VARIABLE}"):
        network.load_detector()
    assert not list(tmp_path.iterdir())


def test_a_data_folder_that_cannot_be_written_stops_nothing(hub, tmp_path, monkeypatch, caplog):
    (tmp_path / "file").touch()
    monkeypatch.setattr("platformdirs.user_data_path", lambda _: tmp_path / "file" / "facevet")
    assert len(detect_faces(portrait())) == 1
    assert weights.FILE_VARIABLE in caplog.text


@pytest.mark.parametrize("store", ["system", "certifi"])
def test_either_store_of_certificates_is_enough(hub, certificate, tmp_path, monkeypatch, store):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(*certificate)
    hub.get_request = lambda: (context.wrap_socket(hub.socket.accept()[0], True), ("127.0.0.1", 0))
    monkeypatch.setenv("HF_ENDPOINT", f"https://127.0.0.1:{hub.server_port}")
    monkeypatch.setenv("SSL_CERT_DIR", str(tmp_path / "absent"))
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "absent"))
    with pytest.raises(ModelError, match=f"CERTIFICATE.*{weights.FILE_VARIABLE}"):
        network.load_detector()
    if store == "system":
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate[0]))
    else:
        monkeypatch.setattr("certifi.where", lambda: str(certificate[0]))
    assert len(detect_faces(portrait())) == 1


def test_yufaces_code_is_never_loaded_on_linux(monkeypatch):
    """It would kill the process on a CPU without AVX."""
    if weights.yuface_weights() is None:
        pytest.skip("needs yuface")
    monkeypatch.delenv(weights.FILE_VARIABLE, raising=False)
    script = (
        "from facevet.faces.yunet.network import load_detector; load_detector(); "
        "print(open('/proc/self/maps').read())"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert "onnxruntime" in loaded
    assert "libfacedetection" not in loaded


def test_a_cpu_without_avx2_gets_the_download_in_place_of_yufaces_code(hub, monkeypatch):
    monkeypatch.setattr(network, "find_spec", lambda _: True)
    monkeypatch.setattr(cv2, "checkHardwareSupport", lambda _: False)
    assert cv2.getHardwareFeatureName(network._CPU_AVX2) == "AVX2"
    assert len(detect_faces(portrait())) == len(hub.requests) == 1


def test_a_wrong_detector_file_gets_the_remedy(monkeypatch):
    monkeypatch.setenv(weights.FILE_VARIABLE, __file__)
    with pytest.raises(ModelError, match=weights.FILE_NAME):
        detect_faces(portrait())


def test_our_graph_agrees_with_opencv(published):
    reference = cv2.FaceDetectorYN.create(str(published), "", (512, 512), 0.8)
    expected = reference.detect(cv2.cvtColor(portrait(), cv2.COLOR_RGB2BGR))[1][0]
    found = network.load_detector()(portrait())[0]
    assert found[:14] == pytest.approx(expected[:14], abs=1)
    assert found[14] == pytest.approx(expected[14], abs=0.01)


def test_yufaces_own_code_agrees_to_a_pixel():
    pytest.importorskip("yuface")
    picture = portrait()[:256, 96:352]
    expected = network.load_detector()(picture)[0]
    assert network.detect_with_yuface(picture)[0] == pytest.approx(expected, abs=0.6)

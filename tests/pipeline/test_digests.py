"""The bundled models' digests come from a record, which must tell the truth."""

import hashlib
import json

import pytest

from facevet.pipeline.card import CARD_KEY
from facevet.pipeline.digests import RECORD, TAIL_BYTES, fingerprint
from facevet.pipeline.model import BUNDLED, BUNDLED_FILES, Model
from tests.support.models import model_bytes


@pytest.mark.parametrize("name", BUNDLED_FILES)
def test_a_bundled_model_is_on_record_with_the_digest_of_its_files(name):
    paths = [BUNDLED / file for file in BUNDLED_FILES[name]]
    main, *stages = (path.read_bytes() for path in paths)
    assert all(CARD_KEY.encode() in content[-TAIL_BYTES:] for content in (main, *stages))
    digest = hashlib.sha256(main)
    for stage in stages:
        digest.update(hashlib.sha256(stage).hexdigest().encode())
    recorded = json.loads(RECORD.read_bytes()).get(fingerprint(*paths))
    assert recorded == digest.hexdigest(), "Run tools/record_digests.py."
    assert Model.load(name, threads=1).sha256 == recorded


def test_a_file_that_is_not_on_record_is_hashed(tmp_path):
    content = model_bytes()
    (tmp_path / "liveness.onnx").write_bytes(content)
    assert Model(tmp_path / "liveness.onnx").sha256 == hashlib.sha256(content).hexdigest()

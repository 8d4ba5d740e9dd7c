"""Record the SHA-256 of the bundled models. Run it after replacing one.

python tools/record_digests.py
"""

import json

from facevet.pipeline.digests import RECORD, computed_sha256, fingerprint
from facevet.pipeline.model import BUNDLED, BUNDLED_FILES

if __name__ == "__main__":
    models = [[BUNDLED / name for name in names] for names in BUNDLED_FILES.values()]
    models += [[path] for path in BUNDLED.glob("*.onnx")]
    record = {fingerprint(*files): computed_sha256(*files) for files in models}
    RECORD.write_text(json.dumps(record, indent=2, sort_keys=True) + "\n", encoding="utf-8")

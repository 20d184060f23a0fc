import contextlib
import io

import huggingface_hub
import transformers

from exporters.progress import own_progress
from tests.support import wait_until


def test_a_download_is_reported_in_place_of_the_libraries_bars(tmp_path, monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))
    (tmp_path / "model" / "blobs").mkdir(parents=True)
    with contextlib.redirect_stderr(io.StringIO()) as printed, own_progress(every=0.05):
        list(transformers.logging.tqdm(range(3), desc="Loading weights"))
        (tmp_path / "model" / "blobs" / "weights.incomplete").write_bytes(bytes(3 * 10**6))
        wait_until(lambda: "Downloaded 3 MB" in printed.getvalue(), "a line of progress", 30)
    assert "Loading weights" not in printed.getvalue()

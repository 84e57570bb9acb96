"""The scheduling priority of a review's annotation process."""

import os
import socket
import sys
from types import SimpleNamespace

import pytest

from clinicas_web.review.annotation_run import start_in_background


@pytest.mark.skipif(sys.platform != "linux", reason="the stub reaches the process by fork")
@pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")
def test_priority_is_lowered_only_after_the_first_batch(tmp_path):
    def annotate_inputs(on_batch):
        initial_niceness = os.nice(0)
        on_batch()
        (tmp_path / "niceness").write_text(f"{initial_niceness} {os.nice(0)}")

    run = SimpleNamespace(annotate_inputs=annotate_inputs)
    with socket.socket() as listener, start_in_background(run, listener) as process:
        process.join(60)
    before, after = map(int, (tmp_path / "niceness").read_text().split())
    assert before == os.nice(0)
    assert after >= 10

import threading
import time

from moderation.operations.health import Progress


def test_time_in_the_queue_for_the_cores_is_no_hang():
    progress = Progress(has_work=lambda: True)
    with progress.working():
        time.sleep(0.3)
        hung = progress.stuck_for()
        progress.queued_threads = {threading.get_ident()}
        assert progress.stuck_for() < hung >= 0.3


def test_work_with_nothing_finished_is_a_stall_but_idling_and_waiting_are_not():
    busy, idle, waiting = Progress(has_work=lambda: True), Progress(), Progress(has_work=lambda: True)
    with waiting.waiting_for("dependency"):
        time.sleep(0.3)
        assert max(idle.stuck_for(), waiting.stuck_for()) < 0.3 <= busy.stuck_for()

import pickle
import random
import time

import pytest

from redpajama_spark.engine.overlap import Window, overlap, run_overlapped
from redpajama_spark.engine.tasks import Shares, run_tasks
from redpajama_spark.estimate.cluster import Cluster, Scheduler, Tasks


def played(seconds, window, cores=100):
    """Run batches of two steps on a simulated clock. Return when each passed each step."""
    pool, events = Scheduler(Cluster(cores, slow_share=0), job_seconds=0), {}

    def batch(number, first, second):
        events[number, "began"] = pool.now
        yield Tasks([first])
        events[number, "read"] = pool.now
        yield Tasks([second])
        events[number, "committed"] = pool.now

    overlap(pool, (batch(number, *both) for number, both in enumerate(seconds)), window)
    return events


@pytest.mark.parametrize("seed", range(20))
def test_batches_pass_each_step_in_order_and_within_the_window(seed):
    draw = random.Random(seed)
    window = Window(draw.randint(1, 4), draw.randint(4, 8))

    events = played([(draw.expovariate(1), draw.expovariate(1)) for _ in range(30)], window)

    for step in ("began", "read", "committed"):
        assert [number for number, passed in events if passed == step] == list(range(30))
    unfinished = 0
    for _, step in events:
        unfinished += {"began": 1, "read": 0, "committed": -1}[step]
        assert unfinished <= window.unfinished


def test_later_batches_are_read_while_a_straggler_holds_up_the_commits():
    events = played([(100, 1), *[(1, 1)] * 9], Window(2, 8))

    assert events[7, "began"] < 10 < 100 < events[8, "began"]


def test_the_next_batch_is_read_while_the_last_is_written():
    events = played([(10, 5)] * 2, Window(1, 4))

    assert events[1, "began"] == events[0, "read"] < events[0, "committed"]


def test_an_error_waits_for_the_earlier_batches_and_stops_later_ones(spark):
    finished = []

    def batch(number):
        yield lambda: time.sleep(0.3) if number == 0 else 1 / (number - 1)
        finished.append(number)

    with pytest.raises(ZeroDivisionError):
        run_overlapped(spark, map(batch, range(5)), Window(2, 9))
    assert finished == [0]


def test_a_failure_on_the_driver_cancels_the_jobs_in_flight(spark, tmp_path):
    began = tmp_path / "began"

    def failing():
        yield lambda: [time.sleep(0.05) for _ in iter(began.exists, True)]
        raise OSError("the disk is full")

    def endless():
        yield lambda: run_tasks(
            spark, Shares([[1]], None), lambda _: began.touch() or time.sleep(3e3)
        )

    with pytest.raises(OSError, match="full"):
        run_overlapped(spark, [failing(), endless()], Window(2, 2))


def test_a_task_is_sent_only_its_own_share_of_a_large_plan(tmp_path):
    tasks = [[f"{task}/{item}" * 10 for item in range(100)] for task in range(1000)]

    sent = pickle.dumps(Shares(tasks, str(tmp_path)))

    assert len(sent) < 10 * len(tasks) < len(pickle.dumps(tasks)) / 100
    assert [pickle.loads(sent)[task] for task in (0, 500, 999)] == [
        tasks[0],
        tasks[500],
        tasks[999],
    ]

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.cluster import snapshot
from redpajama_spark.estimate.cluster import Cluster, Scheduler, Tasks
from redpajama_spark.estimate.model import simulate

EVEN = Cluster(10, slow_share=0)


def finished_at(cluster, *jobs):
    scheduler = Scheduler(cluster, job_seconds=0)
    return [scheduler.submit(job).end for job in jobs], scheduler.worked


def test_a_later_job_gets_the_cores_that_an_earlier_one_leaves():
    ends, worked = finished_at(EVEN, Tasks(np.full(15, 10), waits=2), Tasks(np.full(5, 1)))

    assert ends == pytest.approx([24, 13], abs=0.1)
    assert worked == 155


def test_speculation_shortens_a_straggler_and_its_wasted_time_is_not_work():
    slow, tasks = Cluster(100, slow_share=0.1), Tasks(np.full(50, 10))

    (without,), _ = finished_at(slow, tasks)
    (end,), worked = finished_at(replace(slow, speculation=True), tasks)

    assert (without, end, worked) == pytest.approx((50, 25, 500), abs=0.1)


def test_a_cluster_stays_busy_unless_its_connections_are_limited():
    # Costs of its own, so that only a change to the planners can move the shares.
    costs = {"ingest": 1.5e-3, "annotate": 0.23e-3, "build": 0.06e-3}
    load = replace(snapshot(files=3000), task_seconds=costs)
    cluster = Cluster(16, speculation=True)

    free, limited = (simulate(replace(load, connections=n), cluster) for n in (None, 4))

    assert free.share_at_work > 0.85 > 0.4 > limited.share_at_work
    cpu = sum(load.task_seconds.values()) + sum(load.spark_seconds.values())
    assert sum(free.worked.values()) == pytest.approx(load.documents * cpu, rel=0.05)

import threading
import time

import pytest

from pipeline.core.runner import Runner


@pytest.mark.parametrize("jobs", [1, 2, 5])
def test_jobs_that_share_their_items_each_get_their_own_results_once(jobs):
    calls = []

    def square(number):
        calls.append(number)
        return number**2

    def job(first):
        return runner.share(square, range(first, first + 20))

    with Runner(jobs) as runner:
        results = list(runner.map(job, [0, 20, 40]))
    assert [value for part in results for value in part] == [n**2 for n in range(60)]
    assert sorted(calls) == list(range(60))


def test_an_idle_thread_helps():
    both = threading.Barrier(2, timeout=30)  # One thread alone would wait here in vain.
    with Runner(2) as runner:
        arrivals = runner.start(runner.share, lambda _: both.wait(), range(2)).result()
    assert sorted(arrivals) == [0, 1]


def test_a_stopped_stage_leaves_the_shared_items_undone():
    done = []
    begun = threading.Event()

    def step(number):
        begun.set()
        time.sleep(0.01)
        done.append(number)

    with Runner(1) as runner, pytest.raises(KeyboardInterrupt), runner.stage("Fitting"):
        runner.start(runner.share, step, range(1000))
        begun.wait()
        raise KeyboardInterrupt
    assert 0 < len(done) < 1000

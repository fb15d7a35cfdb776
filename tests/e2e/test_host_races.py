"""Threads that meet at the worst moment, made to do so on purpose."""

import pytest
from collector_hosts import host, recorded
from harness import SANITIZED
from simulated import record

HOST_BYTES = 64 << 10


@pytest.mark.waits
def test_cuda_that_starts_while_the_recording_waits_for_the_loader():
    log = recorded(host("cuda_in_constructor"), host("libconstructor.so"))
    assert log.moved() == (HOST_BYTES, HOST_BYTES)
    assert log.values("push", "name") == ["constructor"] and len(log.of("allocate")) == 1


@pytest.mark.skipif(SANITIZED, reason="the host and the sanitizer both replace dl_iterate_phdr")
@pytest.mark.waits
def test_fork_does_not_leave_the_loaders_lock_held_in_the_child():
    assert record(host("fork_during_walk")).result.stdout == "the child ended\n"


def test_no_driver_is_searched_for_where_the_host_has_started_none():
    loader = record(host("pending_cancellation"), env={"LD_DEBUG": "libs"}).result.stderr
    assert "find library=libz" in loader and "find library=libcuda" not in loader

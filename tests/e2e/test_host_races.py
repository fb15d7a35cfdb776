"""Threads that meet at the worst moment, made to do so on purpose."""

from collector_hosts import host, recorded

HOST_BYTES = 64 << 10


def test_cuda_that_starts_while_the_recording_waits_for_the_loader():
    log = recorded(host("cuda_in_constructor"), host("libconstructor.so"))
    assert log.moved() == (HOST_BYTES, HOST_BYTES)
    assert log.values("push", "name") == ["constructor"] and len(log.of("allocate")) == 1

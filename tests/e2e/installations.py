"""Checks on an installed copy of umprof."""

from harness import run
from making import VERSION
from simulated import SIM_BIN, sim_env


def files_under(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir()}


def assert_records_and_reports(prefix, folder):
    env = sim_env({"PATH": f"{prefix}/bin:/usr/bin:/bin"})
    for command in ("um-record", "um-report"):
        assert run(command, "--version", env=env).stdout == f"{command} {VERSION}\n"
    # With this option it needs both libraries.
    run("um-record", "--system-memory", SIM_BIN / "ping_pong", env=env, cwd=folder)
    (logs,) = folder.glob("umprof-*/*.umlog")
    assert "ping-pong" in run("um-report", logs.parent, env=env).stdout
    assert " symbol " in run("um-report", "dump", logs, env=env).stdout
    libraries = {word for word in run("um-report", "dump", logs, env=env).stdout.split('"')}
    assert str(prefix / "lib/libumprof.so") in libraries
    check = run("um-record", "--check", "--cupti", "libcupti.so.13", env=env, status=None)
    assert "Simulated" in check.stdout

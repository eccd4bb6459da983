"""Starting a web server, loading it with wrk, and reading what it uses."""

from __future__ import annotations

import contextlib
import os
import re
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path

HOST = "127.0.0.1"
PATIENCE = 120


@dataclass
class Server:
    pid: int
    port: int
    path: str
    first_page: bytes
    seconds_to_first_page: float


@dataclass
class Load:
    rate: float
    slowest_ms: float
    errors: int
    held: int
    memory_mib: float
    cpu_ms_each: float


def free_port() -> int:
    with socket.create_server((HOST, 0)) as listener:
        return int(listener.getsockname()[1])


def get(port: int, path: str) -> tuple[int, bytes] | None:
    with contextlib.closing(HTTPConnection(HOST, port, timeout=PATIENCE)) as connection, contextlib.suppress(OSError):
        connection.request("GET", path)
        response = connection.getresponse()
        return response.status, response.read()
    return None


@contextlib.contextmanager
def serving(argv: list[str], env: dict[str, str], folder: Path, port: int, path: str) -> Iterator[Server]:
    """Yield a server once it has given the page."""
    with tempfile.TemporaryFile() as log:
        started = time.monotonic()
        null = subprocess.DEVNULL
        process = subprocess.Popen(argv, env=env, cwd=folder, stdin=null, stdout=null, stderr=log, start_new_session=True)
        try:
            deadline = started + PATIENCE
            while (answer := get(port, path)) is None and process.poll() is None and time.monotonic() < deadline:
                time.sleep(0.01)
            if answer is None or answer[0] != 200:
                log.seek(0)
                sys.exit(f"{argv} answered {answer!r}\n{log.read().decode(errors='replace')}")
            yield Server(process.pid, port, path, answer[1], time.monotonic() - started)
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def family(pid: int) -> list[Path]:
    """Return the /proc folders of a process and its children."""
    children = [path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/children")]
    return [Path(f"/proc/{one}") for one in [pid, *" ".join(children).split()]]


def memory_mib(pid: int) -> float:
    return sum(figure(r"^Pss: +(\d+)", (process / "smaps_rollup").read_text()) for process in family(pid)) / 1024


def cpu_seconds(pid: int) -> float:
    times = [(process / "stat").read_text().rpartition(")")[2].split()[11:13] for process in family(pid)]
    return sum(int(user) + int(system) for user, system in times) / os.sysconf("SC_CLK_TCK")


def connections_held(port: int) -> int:
    # State 01 is ESTABLISHED, and a connection that is still in the backlog has no inode.
    rows = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()[1:]]
    return len({row[9] for row in rows if row[1].endswith(f":{port:04X}") and row[3] == "01"} - {"0"})


def figure(pattern: str, text: str) -> float:
    """Return the sum of the pattern's groups, or 0 if it does not match."""
    match = re.search(pattern, text, re.MULTILINE)
    return sum(map(float, match.groups())) if match else 0


def load(server: Server, connections: int, seconds: int) -> Load:
    url = f"http://{HOST}:{server.port}{server.path}"
    argv = ["wrk", "-t1", f"-c{connections}", f"-d{seconds}s", "--timeout=30s", "--latency", url]
    cpu_before = cpu_seconds(server.pid)
    with subprocess.Popen(argv, stdout=subprocess.PIPE, text=True) as wrk:
        time.sleep(seconds * 0.8)
        held, memory = connections_held(server.port), memory_mib(server.pid)
        report = wrk.communicate()[0]
    slowest = re.search(r"99% +([\d.]+)(\w+)", report)
    if not slowest:
        sys.exit(f"wrk failed\n{report}")
    slowest_ms = float(slowest[1]) * {"us": 0.001, "ms": 1, "s": 1000, "m": 60_000}[slowest[2]]
    errors = figure(r"connect (\d+), read (\d+), write (\d+), timeout (\d+)", report) + figure(r"3xx.*: (\d+)", report)
    cpu_ms_each = (cpu_seconds(server.pid) - cpu_before) * 1000 / max(figure(r"(\d+) requests in", report), 1)
    return Load(figure(r"Requests/sec: +(\S+)", report), slowest_ms, int(errors), held, memory, cpu_ms_each)

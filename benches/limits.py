"""Memory and response at the large end, on Linux. Each figure comes from a process of its own."""

import re
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
from aliastable import Vose
from measure import check, print_table


def memory(field: str = "VmHWM") -> int:
    return 1024 * int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def build_peak(size: int) -> str:
    weights = np.arange(1.0, size + 1)
    weights[::32] *= 9
    before = memory("VmRSS")
    table = Vose(weights)
    peak = memory() - before
    draws = table.sample(10**7, rng=1)
    check("a large table", weights, draws)
    assert abs(draws.mean() / size - 2 / 3) < 1e-3
    return f"{peak / size:.1f} bytes an outcome"


def refusal() -> str:
    start = time.perf_counter()
    with suppress(ValueError):
        Vose(np.broadcast_to(1.0, 2**31))
    return f"{(time.perf_counter() - start) * 1e3:.2f} ms"


def interrupt() -> str:
    table, out, delays = Vose(np.ones(10**7)), np.zeros(2**29, np.int32), []
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    for wait in np.linspace(0.05, 0.15, 10):
        signal.setitimer(signal.ITIMER_REAL, wait)
        due = time.perf_counter() + wait
        with suppress(KeyboardInterrupt):
            table.sample(out=out)
        delays.append(time.perf_counter() - due)
    return f"at most {max(delays) * 1e3:.0f} ms"


def dask_count() -> str:
    import dask.array as da
    from aliastable.dask import sample
    from distributed import Client

    weights, options = np.array([1, 2, 5, 1, 1]), {"host": "127.0.0.1", "dashboard_address": None}
    with Client(n_workers=2, threads_per_worker=1, **options) as client:
        start = time.perf_counter()
        draws = sample(Vose(weights), 10**10, chunks=10**7, rng=1, dtype=np.uint8)
        counts = da.bincount(draws, minlength=5).compute()
        seconds, peak = time.perf_counter() - start, max(client.run(memory).values())
    assert counts.sum() == 10**10 and np.allclose(counts / 10**9, weights, rtol=2e-4)
    return f"{seconds:.0f} s, and at most {peak / 2**20:.0f} MiB a worker"


def limits() -> None:
    calls = {
        "Peak of building `Vose` beyond the weights, 10^6 outcomes": "build_peak(10**6)",
        "The same, 10^7": "build_peak(10**7)",
        "The same, 2^27": "build_peak(2**27)",
        "Refusing 2^31 weights": "refusal()",
        "From Ctrl-C to the end of a long `sample`, 10 tries": "interrupt()",
        "Counting 10^10 draws on a Dask cluster of two processes": "dask_count()",
    }
    rows = []
    for name, call in calls.items():
        command = [sys.executable, "-c", f"import limits; print(limits.{call})"]
        rows.append(
            [name, subprocess.check_output(command, cwd=Path(__file__).parent, text=True).strip()]
        )
    print_table("Limits", ["What", "Measured"], rows)

"""The next token: `aliastable.sample` on float32 logits, with a temperature and cuts."""

import os
from collections.abc import Callable
from functools import partial
from itertools import product
from typing import Any, NamedTuple
from unittest.mock import patch

import aliastable
import numpy as np
import torch
import transformers
from checks import check
from contenders import RNG
from measure import Times, in_fresh_process, race
from results import Goal, Results, grid
from torch import Tensor

SHAPES = {
    f"{rows} x {width:,}": (rows, width) for rows, width in product((1, 32), (50_000, 128_000))
}
TOGETHER = {"temperature": 0.8, "top_k": 50, "top_p": 0.9, "min_p": 0.05}


def logits_of(kind: str, rows: int, width: int) -> Tensor:
    """Peaked rows are like GPT-2's: the best token has about 0.3, and a few hundred have 0.9."""
    rng = np.random.default_rng(width)
    logits = rng.standard_normal((rows, width))
    if kind == "peaked":
        slopes = rng.permutation(np.geomspace(1.25, 1.7, 32))[:rows, None]
        logits = 0.3 * logits - slopes * np.log(1 + logits.argsort(1)) - 60
    return torch.tensor(0 * logits if kind == "equal" else logits, dtype=torch.float32)


def search_sums(logits: Tensor, temperature: float = 1) -> Tensor:
    sums = (logits if temperature == 1 else logits / temperature).softmax(1).cumsum(1)
    return torch.searchsorted(sums, torch.rand(len(sums), 1) * sums[:, -1:])


def from_the_top(logits: Tensor, top_k: int) -> Tensor:
    values, indices = logits.topk(top_k)
    return indices.gather(1, values.softmax(1).multinomial(1))


def by_sorting(logits: Tensor, top_p: float) -> list[int]:
    """It sorts values, which is several times as fast as `argsort`, and looks the token up."""
    tokens = []
    for row in logits.numpy():
        falling = np.sort(row)[::-1]
        sums = np.exp(falling - falling[0]).cumsum()
        kept = sums[sums.searchsorted(np.float32(top_p) * sums[-1])]
        tokens.append(
            int((row == falling[sums.searchsorted(RNG.random(dtype=np.float32) * kept)]).argmax())
        )
    return tokens


def processed(logits: Tensor, **settings: Any) -> Tensor:
    processors: dict[str, Any] = {
        "temperature": transformers.TemperatureLogitsWarper,
        "top_k": transformers.TopKLogitsWarper,
        "top_p": transformers.TopPLogitsWarper,
        "min_p": transformers.MinPLogitsWarper,
    }
    for name, value in settings.items():
        logits = processors[name](value)(None, logits)
    return logits.softmax(1)


def by_processors(logits: Tensor, **settings: Any) -> Tensor:
    return processed(logits, **settings).multinomial(1)


class Job(NamedTuple):
    work: str
    settings: dict[str, Any]
    peer: str
    call: Callable[..., Any]
    # By kind of logits.
    goals: dict[str, Goal]


def usual(must: float, aim: float) -> dict[str, Goal]:
    return {"peaked": Goal(must, aim), "noise": Goal(must, aim), "equal": Goal(1)}


CUMSUM = "PyTorch's `softmax`, `cumsum` and `searchsorted`"
SORT = "NumPy's `sort`, `cumsum` and `searchsorted`"
JOBS = [
    Job("A plain draw", {}, CUMSUM, search_sums, usual(3, 5)),
    Job("A temperature of 0.8", {"temperature": 0.8}, CUMSUM, search_sums, usual(3, 5)),
    Job("top-k of 50", {"top_k": 50}, "`torch.topk` and `multinomial`", from_the_top, usual(3, 6)),
    Job("top-p of 0.9", {"top_p": 0.9}, SORT, by_sorting, usual(6, 20) | {"noise": Goal(1.5, 20)}),
    Job(
        "top-p of 0.9999",
        {"top_p": 0.9999},
        SORT,
        by_sorting,
        {"peaked": Goal(1), "noise": Goal(1)},
    ),
    Job("All four settings", TOGETHER, "transformers' processors", by_processors, usual(30, 100)),
]


def contenders(job: Job, logits: Tensor) -> dict[str, Callable[[], Any]]:
    return {
        job.work: partial(aliastable.sample, logits, log=True, threads=1, **job.settings),
        job.peer: partial(job.call, logits, **job.settings),
    }


def measure() -> dict[tuple[str, str], dict[str, Times]]:
    """The times for each job and kind of logits, by shape."""
    torch.set_num_threads(1)
    torch.manual_seed(0)
    times = {}
    for job in JOBS:
        row = 2 * logits_of("noise", 1, 500)
        for name, call in contenders(job, row.repeat(3000, 1)).items():
            check(name, processed(row, **job.settings)[0].numpy(), np.ravel(call()))
        for kind in job.goals:
            shapes = SHAPES if kind != "equal" else {"32 x 50,000": (32, 50_000)}
            batches = {case: logits_of(kind, *shape) for case, shape in shapes.items()}
            times[job.work, kind] = {
                case: race(contenders(job, logits), logits.numel(), rounds=2)
                for case, logits in batches.items()
            }
    return times


def run() -> Results:
    best = measure()
    # The peers keep their best instruction set.
    with patch.dict(os.environ, ALIASTABLE_SIMD="avx2"):
        avx2 = in_fresh_process(measure)
    for job in JOBS:
        for kind, goal in job.goals.items():
            cases = {f"{kind}, {case}": times for case, times in best[job.work, kind].items()}
            yield from grid(f"The next token from {kind} logits, for each logit", cases, goal)
    for job in JOBS:
        kinds = [kind for kind in job.goals if kind != "equal"]
        cases = {f"{kind}, {case}": t for kind in kinds for case, t in avx2[job.work, kind].items()}
        yield from grid("The next token with AVX2 alone, for each logit", cases)

import os
import time

import anyio
import psutil
import pytest

from gateway_common.cpu import WORKERS, run_cpu
from gateway_common.errors import ToolError

pytestmark = pytest.mark.anyio


async def test_work_past_its_limit_is_killed_and_the_next_runs():
    worker = await run_cpu(os.getpid)
    with pytest.raises(ToolError, match=r"^timeout"):
        await run_cpu(time.sleep, 60, seconds=0.2)
    assert not psutil.pid_exists(worker)
    assert await run_cpu(abs, -1) == 1


async def test_a_crash_takes_only_the_worker():
    with pytest.raises(ToolError, match=r"^too_complex"):
        await run_cpu(os._exit, 1)
    assert await run_cpu(abs, -1) == 1


async def test_many_calls_share_a_few_workers():
    workers = set()

    async def note_worker():
        workers.add(await run_cpu(os.getpid))

    async with anyio.create_task_group() as group:
        for _ in range(20):
            group.start_soon(note_worker)
    assert 1 < len(workers) <= WORKERS
    assert os.getpid() not in workers

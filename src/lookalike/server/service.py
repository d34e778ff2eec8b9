"""The gallery as routes see it, and the threads that do its heavy work."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated, TypeVar

from fastapi import Depends, Request

from lookalike.gallery import Gallery
from lookalike.settings import usable_cores

T = TypeVar("T")


class Service:
    def __init__(self, gallery: Gallery) -> None:
        self.gallery = gallery
        # One thread more than cores, so that none idles while another waits for the disk or the database.
        self._workers = ThreadPoolExecutor(usable_cores() + 1, thread_name_prefix="lookalike-server")

    async def work(self, job: Callable[[], T]) -> T:
        """Jobs take turns, first come first served. Read uploads inside one, so that waiting ones stay on disk."""
        return await asyncio.get_running_loop().run_in_executor(self._workers, job)


async def _service(request: Request) -> Service:
    return request.app.state.service


Served = Annotated[Service, Depends(_service)]

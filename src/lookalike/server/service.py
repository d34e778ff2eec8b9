"""What routes are handed: a workspace, and the threads that do its heavy work."""

import asyncio
import ctypes
import functools
import inspect
import platform
from collections import OrderedDict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated, Any, TypeVar

from fastapi import Depends, Header, Request

from lookalike.collection.collection import Collection
from lookalike.collection.decisions import DecisionLog
from lookalike.core.settings import usable_cores
from lookalike.gallery import Gallery
from lookalike.inspection import Inspector
from lookalike.server.admission import Queue
from lookalike.server.failures import Refusal
from lookalike.server.metrics import Metrics
from lookalike.server.settings import Settings
from lookalike.server.workspace import Workspace

T = TypeVar("T")

INSPECTOR_PREFIX = "/v1/inspector"
MOST_QUICK_PICTURES = 8
_MOST_DEMOS = 8


class Service:
    def __init__(self, workspace: Workspace, settings: Settings) -> None:
        self.workspace, self.settings = workspace, settings
        self.log = DecisionLog(settings.log) if settings.log else None
        self.queue = Queue(settings.max_queue)
        self.metrics = Metrics(self.queue)
        self._demos: OrderedDict[str, Workspace] = OrderedDict()  # only the event loop changes it
        # One thread more than cores, so that none idles while another waits for the disk or the database.
        self._quick = ThreadPoolExecutor(usable_cores() + 1, thread_name_prefix="lookalike-quick")
        self._slow = ThreadPoolExecutor(max(2, usable_cores() // 2), thread_name_prefix="lookalike-slow")

    async def work(self, job: Callable[[], T], *, slow: bool = False) -> T:
        """Slow jobs take turns apart from quick ones. Read uploads inside one, so that waiting ones stay on disk."""
        try:
            return await asyncio.get_running_loop().run_in_executor(self._slow if slow else self._quick, job)
        finally:
            if slow:
                self._quick.submit(_release_freed_memory)

    def keep_demo(self, demo: Workspace) -> None:
        """The one that has been idle for longest makes room."""
        self._demos[demo.name] = demo
        if len(self._demos) > _MOST_DEMOS:
            self._demos.popitem(last=False)

    def demo(self, name: str) -> Workspace:
        if name not in self._demos:
            raise Refusal(404, "demo_ended", "That demo has ended. Start another.")
        self._demos.move_to_end(name)
        return self._demos[name]


def _release_freed_memory() -> None:
    """glibc keeps what each thread has freed, so the server would grow to the sum of its threads' largest jobs."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


async def _service(request: Request) -> Service:
    return request.app.state.service


Served = Annotated[Service, Depends(_service)]


def heavy(*, slow: bool = False) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Run a whole route through `Service.work`. FastAPI's own 40 threads would all compete for the cores."""

    def decorate(route: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(route)
        async def waiting(_service: Service, **fields: Any) -> Any:
            return await _service.work(functools.partial(route, **fields), slow=slow)

        own = inspect.signature(route)
        service = inspect.Parameter("_service", inspect.Parameter.KEYWORD_ONLY, annotation=Served)
        waiting.__signature__ = own.replace(parameters=[*own.parameters.values(), service])  # type: ignore[attr-defined]
        return waiting

    return decorate


async def _workspace(
    service: Served, lookalike_demo: Annotated[str | None, Header(include_in_schema=False)] = None
) -> Workspace:
    return service.demo(lookalike_demo) if lookalike_demo else service.workspace


TheWorkspace = Annotated[Workspace, Depends(_workspace)]


async def _gallery(workspace: TheWorkspace) -> Gallery:
    return workspace.gallery


async def _inspector(workspace: TheWorkspace) -> Inspector:
    if workspace.inspector is None:
        raise Refusal(409, "no_inspector", "This server has no inspector. Start it with --inspector.")
    return workspace.inspector


async def _collection(request: Request, workspace: TheWorkspace) -> Collection:
    return await _inspector(workspace) if request.scope["path"].startswith(INSPECTOR_PREFIX) else workspace.gallery


TheGallery = Annotated[Gallery, Depends(_gallery)]
TheInspector = Annotated[Inspector, Depends(_inspector)]
TheCollection = Annotated[Collection, Depends(_collection)]

"""Run work on songs in a process of its own.

The server then stays responsive, survives a crash, gets its memory back and can cancel at once.
"""

from __future__ import annotations

import asyncio
import multiprocessing
import os
import signal
import threading
import time
from _thread import interrupt_main
from collections.abc import AsyncGenerator, Callable
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from typing import TypeVar

from chartkit.errors import ChartkitError

_Item = TypeVar("_Item")

_TIME_TO_TIDY_S = 2
_DIED = "the work stopped unexpectedly, perhaps for lack of memory"


async def in_background(
    work: Callable[[Callable[[_Item], None]], None],
) -> AsyncGenerator[_Item, None]:
    """What `work` passes to the function that it is given. Closing this ends the process."""
    context = multiprocessing.get_context("spawn")  # A process with threads must not fork.
    results, sender = context.Pipe(duplex=False)
    lifeline, held = context.Pipe(duplex=False)
    process = context.Process(target=_run, args=(work, sender, lifeline))
    process.start()
    sender.close()
    lifeline.close()
    try:
        while (item := await asyncio.to_thread(results.recv)) is not None:
            if isinstance(item, ChartkitError):
                raise item
            yield item
    except (EOFError, OSError):
        raise ChartkitError(_DIED) from None
    finally:
        held.close()
        await asyncio.to_thread(process.join)


def _run(work: Callable[..., None], sender: Connection, lifeline: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the server, which then ends this.
    with suppress(KeyboardInterrupt, BrokenPipeError):
        ending = None
        try:
            # The server may have let go already, so the interrupt can come at once.
            signal.signal(signal.SIGTERM, signal.default_int_handler)
            threading.Thread(target=_stop_when_let_go, args=(lifeline,), daemon=True).start()
            work(sender.send)
        except ChartkitError as error:
            ending = error
        except OSError as error:
            ending = ChartkitError(f"a temporary file could not be used: {error.strerror or error}")
        except Exception as error:
            ending = ChartkitError(f"chartkit has a fault; please report it ({error!r})")
        finally:
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
        sender.send(ending)


def _stop_when_let_go(lifeline: Connection) -> None:
    """Interrupt the work, and end its workers, once the server cancels it or is gone."""
    wait([lifeline])
    interrupt_main(signal.SIGTERM)
    for worker in multiprocessing.active_children():
        worker.kill()
    time.sleep(_TIME_TO_TIDY_S)
    os._exit(1)

"""The uploaded songs, the job at work on them, and what the page shows of both.

All of it is kept here and none in the page, so that a reload loses nothing.
"""

from __future__ import annotations

import asyncio
import os
import secrets
import shutil
from collections.abc import Awaitable, Callable, Sequence
from contextlib import aclosing
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any, TypeVar

from chartkit import Options
from chartkit.documents.source import ReadOptions
from chartkit.errors import ChartkitError
from chartkit.songs.discover import SongLocation
from chartkit.ui import tasks
from chartkit.ui.background import in_background
from chartkit.ui.uploads import Drop

Task = Callable[[tasks.Show], None]
ChartTask = Callable[[SongLocation, int, Path, tasks.Show], None]

_What = TypeVar("_What")

_PORTS = ("conversion", "result/", "mod/", "download")
_GONE = "that is no longer here; reload the page"


class Board:
    """Values by key, of which the page fetches those that changed since it last asked."""

    def __init__(self) -> None:
        self._revision = 0
        self._entries: dict[str, tuple[int, Any]] = {}

    def put(self, key: str, value: Any) -> None:
        self._revision += 1
        self._entries[key] = self._revision, value

    def get(self, key: str) -> Any:
        return self._entries.get(key, (0, None))[1]

    def remove(self, *prefixes: str) -> None:
        for key in [key for key in self._entries if key.startswith(prefixes)]:
            self.put(key, None)

    def since(self, revision: int) -> dict[str, Any]:
        changes = {key: value for key, (at, value) in self._entries.items() if at > revision}
        return {"revision": self._revision, "changes": changes}


class Session:
    """One run's files, in `folder`. The page knows them by random ids, and never by path."""

    def __init__(self, folder: Path) -> None:
        self.board = Board()
        self.files: dict[str, Path] = {}
        self._folder, self._numbers = folder, count()
        self._uploads = folder / "Ports"  # Several sources make one pack, which takes this name.
        self._uploads.mkdir()
        self._drop: tuple[str, Drop] | None = None
        self._last_song: Path | None = None
        self._sources: dict[str, Path] = {}
        self._stamps: dict[Path, int] = {}  # When each file was written, before any repair.
        self._songs: dict[str, SongLocation] = {}
        self._read_options = ReadOptions()
        self._outputs: dict[str, Path] = {}
        self._job: asyncio.Task[None] | None = None
        self._job_writes = False
        self._questions: dict[object, asyncio.Task[list[dict[str, Any]]]] = {}
        self._turn = asyncio.Lock()  # Held while one job gives way to the next.
        self._question_slots = asyncio.Semaphore(2)

    def begin_drop(self, files: Sequence[tuple[str, int]]) -> str:
        """Expect `files`, which are names and sizes, in place of any drop that is unfinished."""
        used = sum(path.stat().st_size for path in self._stamps)
        self._drop = secrets.token_hex(8), Drop(self._new_folder("drop"), files, used)
        return self._drop[0]

    def drop(self, drop_id: str) -> Drop:
        if not self._drop or self._drop[0] != drop_id:
            raise ChartkitError("other files were added meanwhile; add these again")
        return self._drop[1]

    async def finish_drop(self, drop_id: str) -> None:
        def add() -> None:
            self._last_song = self.drop(drop_id).move_into(self._uploads, self._last_song)
            self._drop = None

        await self._change_uploads(add)

    async def remove(self, source_id: str | None) -> None:
        """Remove one dropped file or folder, or with None, all of them."""

        def remove() -> None:
            for key, path in self._sources.items():
                if source_id in (key, None):
                    (shutil.rmtree if path.is_dir() else os.remove)(path)

        await self._change_uploads(remove)

    async def read_as(self, reading: ReadOptions) -> None:
        reading.check()

        def change() -> None:
            self._read_options = reading

        await self._change_uploads(change)

    async def _change_uploads(self, change: Callable[[], None]) -> None:
        async with self._turn:
            await self._stop_everything()
            try:
                change()
            finally:
                self._sources = {secrets.token_hex(8): p for p in sorted(self._uploads.iterdir())}
                self._stamps = {
                    path: self._stamps.get(path, stamp) for path, stamp in self._written().items()
                }
                if not self._sources:
                    self._read_options = ReadOptions()
                sources = [{"id": key, "name": path.name} for key, path in self._sources.items()]
                self.board.put("sources", sources)
                self._start("scan", self._scan)

    async def _scan(self) -> None:
        self.board.remove("song/", "report/", "repaired", *_PORTS)
        self.board.put("scan", next(self._numbers))
        self._songs.clear()
        for purpose in self._outputs.keys() - {"drop"}:
            self._discard(purpose)
        if not self._sources:
            return
        written = self._written()
        if changed := [path for path in sorted(written) if written[path] != self._stamps.get(path)]:
            folder = self._new_folder("repaired")
            await self._run(partial(tasks.pack_repaired, self._uploads, changed, folder))
        await self._run(partial(tasks.scan, self._source(), self._read_options))

    async def convert(self, game: str, options: Options) -> None:
        source = self._source()

        async def work() -> None:
            self.board.remove(*_PORTS)
            self.board.put("conversion", {"game": game, "shift_ms": options.shift_ms})
            folder = self._new_folder("ports")
            try:
                await self._run(
                    partial(tasks.convert, source, self._read_options, game, options, folder)
                )
            except BaseException:
                self._discard_ports()
                raise

        await self._start_when_free("convert", work)

    async def cancel_conversion(self) -> None:
        """Stop the conversion or, if it is done, let go of its download."""
        async with self._turn:
            if self.board.get("job") == "convert":
                await self._stop_job()
            self._discard_ports()

    def _discard_ports(self) -> None:
        self.board.remove(*_PORTS)
        self._discard("ports")

    async def plan_repairs(self, unsafe: bool) -> list[dict[str, Any]]:
        task = partial(tasks.plan_repairs, self._source(), self._read_options, unsafe)
        return await self._ask(("plan", unsafe), lambda: task)

    async def repair(
        self, task: Callable[[Path, ReadOptions, _What, tasks.Show], None], what: _What
    ) -> None:
        """Run a task that changes the uploaded copies, and then read them again."""

        async def work() -> None:
            self._job_writes = True
            try:
                await self._stop_questions()
                await self._run(partial(task, self._source(), self._read_options, what))
            finally:
                self._job_writes = False
                if not (self._job and self._job.cancelling()):
                    await self._scan()

        await self._start_when_free("repair", work)

    async def about_chart(self, task: ChartTask, song_id: str, number: int) -> dict[str, Any]:
        """The answer of a task on one chart, which is kept until the songs change."""
        found, key = self.song(song_id), (task, song_id, number)
        answers = await self._ask(
            key, lambda: partial(task, found, number, self._new_folder(repr(key)))
        )
        return answers[0]

    def song(self, song_id: str) -> SongLocation:
        if song_id not in self._songs:
            raise ChartkitError(_GONE)
        return self._songs[song_id]

    def without_paths(self, value: Any) -> Any:
        """`value`, with its files named as the user dropped them."""
        if isinstance(value, str):
            value = value.replace(f"{self._uploads}{os.sep}", "")
            return value.replace(f"{self._folder}{os.sep}", "")
        if isinstance(value, dict):
            return {key: self.without_paths(each) for key, each in value.items()}
        if isinstance(value, list | tuple):
            return [self.without_paths(each) for each in value]
        return value

    def _source(self) -> Path:
        if not self._sources:
            raise ChartkitError("add a song first")
        first, *others = self._sources.values()
        return self._uploads if others else first

    def _written(self) -> dict[Path, int]:
        files = (path for path in self._uploads.rglob("*") if path.is_file())
        return {path: path.stat().st_mtime_ns for path in files}

    def _new_folder(self, purpose: str) -> Path:
        """An empty folder, in place of the last one for the same purpose."""
        self._discard(purpose)
        folder = self._outputs[purpose] = self._folder / str(next(self._numbers))
        folder.mkdir()
        return folder

    def _discard(self, purpose: str) -> None:
        if folder := self._outputs.pop(purpose, None):
            shutil.rmtree(folder, ignore_errors=True)  # Windows keeps a file that is being sent.

    async def _start_when_free(self, kind: str, work: Callable[[], Awaitable[None]]) -> None:
        async with self._turn:
            if self._job and not self._job.done():
                raise ChartkitError("chartkit is still busy with these songs; wait or cancel")
            self._start(kind, work)

    def _start(self, kind: str, work: Callable[[], Awaitable[None]]) -> None:
        async def job() -> None:
            try:
                await work()
            except (ChartkitError, OSError) as error:
                self.board.put("error", self.without_paths(str(error)))
            finally:
                self.board.remove("job", "progress")

        self.board.remove("error")
        self.board.put("job", kind)
        self._job = asyncio.create_task(job())

    async def _run(self, task: Task) -> None:
        async with aclosing(in_background(task)) as updates:
            async for update in updates:
                if isinstance(update, tasks.Progress):
                    self.board.put("progress", update._asdict())
                else:
                    self.board.put(update.key, self._for_page(update))

    async def _ask(self, key: object, make_task: Callable[[], Task]) -> list[dict[str, Any]]:
        """All that a task shows. It runs beside the job, and once for each `key`."""

        async def collect() -> list[dict[str, Any]]:
            async with self._question_slots, aclosing(in_background(make_task())) as updates:
                return [self._for_page(u) async for u in updates if isinstance(u, tasks.Update)]

        self._refuse_while_writing()
        if key not in self._questions:
            self._questions[key] = asyncio.create_task(collect())
        task = self._questions[key]
        await asyncio.wait([task])
        if task.cancelled() or task.exception():
            self._questions.pop(key, None)
        if task.cancelled():
            raise ChartkitError("the songs changed meanwhile; try again")
        return task.result()

    def _for_page(self, update: tasks.Update) -> dict[str, Any]:
        value: dict[str, Any] = self.without_paths(update.value)
        if update.song:
            self._songs[value["id"]] = update.song
        if update.file:
            file_id = secrets.token_hex(8)
            self.files[file_id] = update.file
            value["url"] = f"/files/{file_id}"
        return value

    def _refuse_while_writing(self) -> None:
        if self._job_writes:
            raise ChartkitError("chartkit is repairing these songs; try again in a moment")

    async def _stop_everything(self) -> None:
        await self._stop_job()
        await self._stop_questions()

    async def _stop_job(self) -> None:
        self._refuse_while_writing()
        if self._job and self._job.cancel():
            await asyncio.wait([self._job])
            self.board.remove("job", "progress")

    async def _stop_questions(self) -> None:
        running = [task for task in self._questions.values() if task.cancel()]
        self._questions.clear()
        await asyncio.gather(*running, return_exceptions=True)

"""What a conversion did."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from chartkit.conversion.losses import describe_losses
from chartkit.formats.base import MenuEntry
from chartkit.model import Loss
from chartkit.words import counted

if TYPE_CHECKING:
    from chartkit.mods.model import Todo

# Starts the kinds of the losses that count a mod's to-do list, on its last song.
MOD_LOSS = "mod-"


@dataclass(frozen=True)
class ModReport:
    """A Funkin mod that was written, and what is left to do in it by hand."""

    source: str | None  # The mod that it was made from, if it was one.
    output: str
    todo: tuple[Todo, ...]

    def as_json(self) -> dict[str, Any]:
        return {**vars(self), "todo": [todo._asdict() for todo in self.todo]}


@dataclass(frozen=True)
class Result:
    """One song's conversion. Paths open from the current folder."""

    sources: tuple[str, ...]
    outputs: tuple[str, ...] = ()
    status: Literal["ok", "skipped", "error"] = "ok"
    charts: int = 0
    notes: int = 0  # Judged notes in the output; mines and fakes are not counted.
    lyric_lines: int = 0
    max_error_ms: float = 0.0  # The largest timing error, measured by reading the output back.
    tempo_changes_added: int = 0
    losses: tuple[Loss, ...] = ()
    warnings: tuple[str, ...] = ()
    error: str | None = None
    shift_ms: float = 0.0  # How much later the chart was put, after any change of rate.
    shifts: tuple[str, ...] = ()  # That in words, and the same for charts with other music.
    in_sync: bool = False  # It is known to sound in the target's game as it does in its own.
    snap_ms: float = 0.0  # The furthest that `snap` moved a note. `max_error_ms` includes it.
    mod: ModReport | None = None  # The mod that it shares with other songs or files.
    menu_entries: tuple[MenuEntry, ...] = field(default=(), repr=False)  # For the mod's weeks.

    @property
    def lost_nothing(self) -> bool:
        """Whether all of the song was carried, and all of the mod that it is in."""
        return not self.losses and not (self.mod and self.mod.todo)

    def fact_lines(self) -> list[str]:
        """What was written and how it was checked, as the command line and the page say it."""
        verdict = "checked and in sync" if self.in_sync else "checked against the source"
        checked = f", {verdict}: the largest timing error is {self.max_error_ms:.2f} ms"
        lines = []
        if self.charts:
            held = f"{counted(self.notes, 'note')} in {counted(self.charts, 'chart')}"
            lines.append(held + checked)
        if self.lyric_lines:
            sung = f"{counted(self.lyric_lines, 'line')} of lyrics"
            lines.append(sung if self.charts else sung + checked)
        lines += self.shifts
        if count := self.tempo_changes_added:
            added = f"{counted(count, 'BPM change')} {'was' if count == 1 else 'were'} added"
            lines.append(f"{added} so that the notes and the beat keep their timing")
        return lines

    def loss_lines(self) -> list[str]:
        """The song's own losses, with those that matter most to a player first."""
        return describe_losses(loss for loss in self.losses if not loss.kind.startswith(MOD_LOSS))

    def as_json(self) -> dict[str, Any]:
        losses = [loss._asdict() for loss in self.losses]
        rounded = {"max_error_ms": round(self.max_error_ms, 3), "shift_ms": round(self.shift_ms, 3)}
        fields = {key: value for key, value in vars(self).items() if key != "menu_entries"}
        return {**fields, **rounded, "losses": losses, "mod": self.mod and self.mod.output}

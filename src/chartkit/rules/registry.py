"""What a rule is, and the one table of them all."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from inspect import cleandoc

from chartkit.errors import ChartkitError
from chartkit.rules.subject import Hit, Subject

Check = Callable[[Subject], Iterable[Hit]]

GROUPS = {"F": "Files", "T": "Tempo", "N": "Notes", "H": "Holds", "S": "Sustains", "L": "Lyrics"}


class Severity(StrEnum):
    ERROR = "error"  # The game will not load the chart, or will not play it as written.
    WARNING = "warning"


@dataclass(frozen=True)
class Rule:
    """`text` is three paragraphs: what is found, "Why it matters:" and "Fix:"."""

    code: str
    name: str
    severity: Severity
    text: tuple[str, ...]
    check: Check
    families: Collection[str]  # Those of the formats that it applies to. Empty: all.
    default: bool
    validates: bool

    @property
    def next_step(self) -> str:
        """What to do where chartkit has no fix to offer: the last sentence of the text."""
        sentence = self.text[-1].removeprefix("Fix: ").rpartition(". ")[2].removesuffix(".")
        return sentence[0].lower() + sentence[1:]


RULES: dict[str, Rule] = {}


def rule(
    code: str,
    severity: Severity,
    families: Collection[str] = (),
    *,
    default: bool = True,
    validates: bool = False,
    **thresholds: float,
) -> Callable[[Check], Check]:
    """Register a check. Its docstring is its manual, with `thresholds` filled in by name.

    `validate` runs every error, and the warnings that have `validates`.
    """

    def register(check: Check) -> Check:
        manual = cleandoc(check.__doc__ or code).format(
            **{name: f"{value:g}" for name, value in thresholds.items()}
        )
        text = tuple(" ".join(paragraph.split()) for paragraph in manual.split("\n\n"))
        name = check.__name__.replace("_", "-")
        in_validate = validates or severity is Severity.ERROR
        RULES[code] = Rule(code, name, severity, text, check, families, default, in_validate)
        return check

    return register


def ordered() -> list[Rule]:
    """Every rule, in the order that they are listed, checked and fixed."""
    return sorted(RULES.values(), key=lambda each: (list(GROUPS).index(each.code[0]), each.code))


def matching(selector: str) -> list[Rule]:
    """The rules that a code, the start of one, a name or "ALL" stands for."""
    wanted = selector.strip().upper()
    found = [r for r in ordered() if r.code.startswith(wanted) or wanted in ("ALL", r.name.upper())]
    if not found:
        raise ChartkitError(f"no rule is called {selector!r}; `chartkit rules` lists them")
    return found


def selected(select: Iterable[str] = (), ignore: Iterable[str] = ()) -> tuple[str, ...]:
    """The codes to run. With nothing selected, those that are on by default."""
    chosen = list(_codes(select)) or [each.code for each in ordered() if each.default]
    kept = set(chosen) - set(_codes(ignore))
    return tuple(each.code for each in ordered() if each.code in kept)


def _codes(selectors: Iterable[str]) -> Iterator[str]:
    texts = [selectors] if isinstance(selectors, str) else selectors
    words = (word for text in texts for word in text.replace(",", " ").split())
    return (each.code for word in words for each in matching(word))

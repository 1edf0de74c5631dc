"""Making a design the current version of its test, for the API and the commands alike."""

from contextlib import suppress
from pathlib import Path

from stopwise.design.design import Design
from stopwise.design.snapshot import snapshot
from stopwise.errors import DesignError
from stopwise.server.sessions import marking, steps, urls
from stopwise.server.storage import versions
from stopwise.server.storage.records import Version
from stopwise.server.storage.store import Store, UnloadableError

SERVE, TRY, LINKS = "stopwise serve", "stopwise serve --try", "stopwise links"
"""The commands, as the log names them."""


def checked(design: Design) -> Design:
    marking.check_servable(design)
    if design.delivery.return_url:
        urls.origin_of(design.delivery.return_url)
    return design


def publish(
    store: Store,
    design: Design,
    actor: str,
    keep_links: bool = False,
    reason: str | None = None,
    file: str | None = None,
) -> list[str]:
    """Check a design, take a test of it, and only then make it current. Returns notes for the publisher."""
    steps.warm_up(checked(design))
    serving = versions.current(store.engine)
    if twins := [name for name in serving.keys() - {design.name} if spelled_alike(name, design.name)]:
        raise DesignError(f"{design.name} is too like the name of the test {twins[0]}. Change it in the design file.")
    notes = []
    if design.name in serving and not keep_links:
        before = store.tables_of(serving[design.name]).get("delivery", {})
        notes = [
            f"This version has no language {tag}, so unused links in it will be in {design.languages[0]}."
            for tag in (before.get("language", "en"), *before.get("languages", ()))
            if tag not in design.languages
        ]
    versions.add(store.engine, design.name, store.keep_design(design), actor, keep_links, reason, file)
    return notes


def spelled_alike(name: str, other: str) -> bool:
    """FHIR's ids have no underscores."""
    return name.replace("_", "-") == other.replace("_", "-")


def version_of(store: Store, design: Design, history: list[Version]) -> Version | None:
    """The latest that has this design, even if another release of Stopwise stored it in other words."""
    id, text = store.keep_design(design), snapshot(design)
    for version in history:
        with suppress(UnloadableError):
            if version.design_id == id or snapshot(store.design(version.design_id)) == text:
                return version
    return None


def offer(store: Store, design: Design, path: Path, command: str, keep_links: bool = False) -> list[str]:
    """Publish the file that `serve` was given, unless that could undo a release. Returns what to tell the user."""
    history, file = versions.history(store.engine, design.name), str(path.resolve())
    known = version_of(store, design, history)
    is_current = known is not None and known is history[0]
    if not history or history[0].actor == TRY:  # Nothing has been released yet.
        due = not is_current or command == SERVE
    else:
        # An earlier version comes back only by an edit to the very file that gave the current one. Another machine
        # may have a stale copy at the same path, hence the time.
        edited = history[0].file == file and path.stat().st_mtime > history[0].at
        due = command == SERVE and not is_current and (known is None or edited)
    if due:
        keep_links = keep_links or command == TRY
        notes = publish(store, design, command, keep_links, file=file)
        moved = f"Published as a new version. Unused links {'keep theirs' if keep_links else 'move to it'}."
        return [moved, *notes] if history else notes
    if is_current:
        return []
    why = "is an earlier version" if known else "is only being tried"
    return [f"{path.name} {why}, so new links still get the version that {history[0].actor} published."]


def for_links(store: Store, design: Design) -> tuple[Design, list[str]]:
    """The design that `links` uses for a file, which is never a retired version, and what to tell the user."""
    history = versions.history(store.engine, design.name)
    known = version_of(store, design, history)
    if not history or known is history[0]:
        return design, []
    if known:
        return store.design(history[0].design_id), [
            "This file is an earlier version, so the links get the current one."
        ]
    return design, ["This file has not been published. The links get it, and not the test's current version."]

"""Finding the members of a plugin that no client could load, so that they need not keep the rest out."""

from collections.abc import Sequence

from plugin_loom.base.errors import PluginLoomError, Problem, expecting, raise_errors
from plugin_loom.base.trees import GitObject
from plugin_loom.components.component import Candidate, Kind
from plugin_loom.content import validate
from plugin_loom.content.snapshot import UNLISTABLE, Snapshot
from plugin_loom.kinds.document import UNREADABLE, DocumentKind

_BROKEN = (*UNREADABLE, "skill-description", "bad-link", "unsafe-path", "hidden-text")


def _judged(_snapshot: Snapshot) -> dict[tuple[Kind, str], Problem | None]:
    """Make a snapshot's table of verdicts. A command expands its groups several times, but judges each member once."""
    return {}


def faults_of(snapshot: Snapshot, members: Sequence[Candidate]) -> dict[Candidate, Problem]:
    """Return the first fault of each member that has one."""
    judged = snapshot.index(_judged)
    new = [member for member in members if (member.kind, member.location) not in judged]
    objects: list[GitObject] = []
    for member in new:
        # A member whose files cannot be listed says so when it is read.
        with expecting(*UNLISTABLE):
            objects += member.kind.objects(snapshot, member.location).values()
    snapshot.fetch(objects)
    for member in new:
        judged[member.kind, member.location] = _fault_of(snapshot, member)
    faults = {member: judged[member.kind, member.location] for member in members}
    return {member: fault for member, fault in faults.items() if fault}


def _fault_of(snapshot: Snapshot, member: Candidate) -> Problem | None:
    kind = member.kind
    assert isinstance(kind, DocumentKind)
    subject = f"`{member.path}`"
    try:
        files = kind.upstream(snapshot, member.location)
        validate.check_paths(files, subject)
        kind.require_readable(files, subject)
        raise_errors(validate.inspect(files, subject, allow_hidden_text=snapshot.pin.allow_hidden_text))
    except PluginLoomError as failed:
        if failed.code == "content-missing":
            # That is an error, which the resolver reports.
            return None
        if failed.code not in _BROKEN:
            raise
        return failed.problems[0]
    return None

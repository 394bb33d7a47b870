"""`enable`."""

from plugin_loom.editing.activation import activate
from plugin_loom.editing.personal import PersonalEdit, chosen_key
from plugin_loom.pipeline.request import Outcome, Request
from plugin_loom.pipeline.trip import start


def enable(request: Request, catalog: str, when: str, path: str | None, *, sync: bool) -> Outcome:
    with start(request, writes=True) as trip:
        folder = activate(trip, catalog, when, path)
        if not sync:
            return trip.write()
        return trip.sync(folder if path else None)


def enable_personal(request: Request, typed: str) -> Outcome:
    with start(request, writes=True) as trip:
        edit = PersonalEdit(trip)
        disabled = trip.personal.disabled
        meant = [key for key in disabled if typed in (str(key), key.entry)]
        if len(meant) == 1:
            edit.enable(meant[0])
        else:
            key = chosen_key(typed, list(disabled) if meant else trip.resolve().project.keys)
            trip.notices.append(f"`{key}` is not left out for you")
        return edit.sync()

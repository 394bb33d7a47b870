"""The licences of a project's components, for the verbs that show them."""

from collections.abc import Collection

from plugin_loom.base.errors import located
from plugin_loom.components.component import Key
from plugin_loom.output.desired import DesiredOutput
from plugin_loom.pipeline.session import Session
from plugin_loom.project.source import Source
from plugin_loom.sources.licences import licence_of_local, licences_of, licences_to_show


def licences_for(
    session: Session, team: DesiredOutput, keys: Collection[Key], *, must_know: bool = False
) -> dict[Key, str]:
    """Return the SPDX expression of each component whose licence is known.

    A source that is out of reach is passed over, or with `must_know` is an error.
    """

    def of_source(source: Source) -> dict[Key, str]:
        own = [key for key in source.selected if key in wanted]
        if not own:
            return {}
        pinned = session.pins.of(source)
        with located(source.at):
            if must_know:
                found = licences_of(pinned, {key: pinned.find(key) for key in own})
            else:
                found = licences_to_show(pinned, own)
        return {key: licence.expression for key, licence in found.items() if licence.expression}

    wanted = set(keys)
    licences: dict[Key, str] = {}
    for found in session.cache.in_parallel(of_source, team.project.config.sources.values()):
        licences |= found
    for key, component in team.resolution.components.items():
        stated = licence_of_local(component).expression if key.source is None and key in wanted else None
        if stated:
            licences[key] = stated
    return licences

"""Leading a subagent's paths to its plugin's files. It is one file, so it cannot carry them as a skill does."""

import posixpath
from dataclasses import replace

from plugin_loom.base.filenames import PLUGIN_DATA, PLUGINS
from plugin_loom.base.paths import is_within, join, parent
from plugin_loom.base.text import decode_for
from plugin_loom.base.trees import File, Tree
from plugin_loom.components.component import Draft, Readers
from plugin_loom.content.validate import check_paths
from plugin_loom.references.carrying import CARRIED, Rewritten
from plugin_loom.references.mentions import Mentions
from plugin_loom.references.paths import Reference, references_in, replaced
from plugin_loom.references.plugin_copy import PluginCopy
from plugin_loom.references.readers import with_note

PATH_NOTE = (
    f"Paths that start with `{PLUGINS}/` lead from the project's root: "
    "the nearest folder, from the working one up, that has a `plugin-loom.lock`."
)
DATA_NOTE = PATH_NOTE.replace(PLUGINS, PLUGIN_DATA)


def rewrite_for_plugin_folder(draft: Draft) -> Rewritten:
    """Lead a subagent's paths to its plugin's files. The result holds those files below `CARRIED`."""
    snapshot = draft.source
    (main_file,) = draft.files
    original = decode_for(draft.key.subject, draft.files[main_file].read())
    # A subagent is one file in the global set too, so it cannot hold a copy there.
    copy = PluginCopy(replace(draft, readers=Readers()))
    folder = copy.folder
    replacements = []
    for reference in references_in(original):
        path = _target(draft, folder, reference)
        if path:
            replacements.append((reference, _spelled(reference, join(PLUGINS, str(draft.key.source), path))))
    mentions = Mentions(draft)
    text = mentions.renamed(replaced(original, replacements))
    copy.is_needed = bool(replacements)
    text = copy.rewritten(text, {})
    files = Tree()
    if copy.data_folder:
        text = with_note(text, DATA_NOTE)
    if copy.is_needed:
        text = with_note(text, PATH_NOTE)
        needed = snapshot.load(copy.objects(), folder)
        check_paths(needed, draft.key.subject)
        files.update({join(CARRIED, path): file for path, file in needed.items()})
    files[main_file] = File.of(text.encode())
    rewrites = {new: original[reference.start : reference.end] for reference, new in replacements}
    return Rewritten(files, frozenset(mentions.found), rewrites | mentions.rewrites | copy.rewrites, copy.data_folder)


def _target(draft: Draft, folder: str, reference: Reference) -> str | None:
    """Return what a reference names within the plugin."""
    if reference.is_from_plugin:
        start = folder
    elif reference.leads_up and not reference.variable:
        start = parent(draft.location)
    else:
        return None
    path = draft.source.real_path(posixpath.normpath(join(start, reference.path)))
    if path is None or not is_within(path, folder) or is_within(draft.location, path):
        return None
    return path


def _spelled(reference: Reference, path: str) -> str:
    """Return the reference with `path` in place of its variable.

    A quote that closed after the variable now closes after the path.
    """
    return reference.respelled(path) + reference.quote

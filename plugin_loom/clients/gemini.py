"""Gemini CLI, which reads only the folder that it starts in."""

from plugin_loom.clients.client import SHARED_SKILLS, Client, Folder

CLIENT = Client("gemini", folders=(Folder(".gemini/skills", inherits=False, also_reads=SHARED_SKILLS.path),))

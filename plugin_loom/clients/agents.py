"""Any client that reads `.agents/skills`."""

from plugin_loom.clients.client import SHARED_SKILLS, Client

CLIENT = Client("agents", folders=(SHARED_SKILLS,))

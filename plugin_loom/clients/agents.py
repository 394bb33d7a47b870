"""Any client that reads `.agents/skills`."""

from plugin_loom.clients.client import SHARED_SKILLS, USER_SKILLS, Client

CLIENT = Client("agents", folders=(SHARED_SKILLS,), user_folders=(USER_SKILLS,))

"""Any client that reads `.agents/skills`."""

from plugin_loom.clients.client import AS_WRITTEN, SHARED_SKILLS, USER_SKILLS, Client

CLIENT = Client("agents", folders=(SHARED_SKILLS,), user_folders=(USER_SKILLS,), translations=AS_WRITTEN)

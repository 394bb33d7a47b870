"""How the lower layers report progress without printing."""

import warnings
from contextlib import AbstractContextManager, nullcontext

NO_LOCKS = "this file system has no locks, so run only one plugin-loom command on it at a time"


class Observer:
    """What the layers below tell a user interface while they work. This one shows no progress."""

    can_prompt = False
    """Whether someone is at a terminal."""
    forbids_prompts: bool = False
    """Whether even an askpass program is ruled out. Without a terminal, one may still answer by itself, as in CI."""

    def fetching(self, source: str, fraction: float) -> None:
        pass

    def waiting(self, what: str) -> None:
        pass

    def cannot_lock(self) -> None:
        warnings.warn(NO_LOCKS, RuntimeWarning, stacklevel=2)

    def running(self, command: str) -> None:
        pass

    def prompting(self) -> AbstractContextManager[None]:
        """Leave the terminal to one git process, which may ask for a credential."""
        return nullcontext()

"""How the lower layers report progress without printing."""

from contextlib import AbstractContextManager, nullcontext


class Observer:
    """What the layers below tell a user interface while they work. This one is silent."""

    can_prompt = False
    """Whether someone is at a terminal."""
    forbids_prompts: bool = False
    """Whether even an askpass program is ruled out. Without a terminal, one may still answer by itself, as in CI."""

    def fetching(self, source: str, fraction: float) -> None:
        pass

    def waiting(self, what: str) -> None:
        pass

    def running(self, command: str) -> None:
        pass

    def prompting(self) -> AbstractContextManager[None]:
        """Leave the terminal to one git process, which may ask for a credential."""
        return nullcontext()

"""How the lower layers report progress without printing."""

from contextlib import AbstractContextManager, nullcontext


class Observer:
    """What the layers below tell a user interface while they work. This one is silent."""

    can_prompt = False

    def fetching(self, source: str, fraction: float) -> None:
        pass

    def waiting(self, what: str) -> None:
        pass

    def running(self, command: str) -> None:
        pass

    def prompting(self) -> AbstractContextManager[None]:
        """Leave the terminal to one git process, which may ask for a credential."""
        return nullcontext()

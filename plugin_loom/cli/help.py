"""Where Typer is bent: recent versions show type names such as `<bool>` in `--help`, and all of them drop `--`."""

from typing import Any

from typer import BadParameter
from typer.core import TyperArgument, TyperCommand, TyperGroup

AFTER_DASHES = "--words-after-dashes"


def _without_types(parameters: list[Any]) -> list[Any]:
    for parameter in parameters:
        if isinstance(parameter, TyperArgument):
            vars(parameter)["display_type_rich"] = lambda ctx: None
        elif parameter.is_flag:
            parameter.metavar = ""
    return parameters


class PlainCommand(TyperCommand):
    def get_params(self, ctx: Any) -> list[Any]:
        return _without_types(super().get_params(ctx))

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Parse the command line. The parser drops `--`, so a verb that asks is told how many words follow it."""
        if "--" in args and any(AFTER_DASHES in parameter.opts for parameter in self.params):
            args = [f"{AFTER_DASHES}={len(args) - args.index('--') - 1}", *args]
        try:
            return super().parse_args(ctx, args)
        except BadParameter as refused:
            # Recent versions pass on the wording of the library that validates a choice.
            refused.message = refused.message.removeprefix("Value error, ")
            raise


class PlainGroup(TyperGroup):
    def get_params(self, ctx: Any) -> list[Any]:
        return _without_types(super().get_params(ctx))

"""The entry point."""

import gc


def main() -> None:
    # A command is short and makes few cycles, so searching for them is waste. That goes for its imports too.
    gc.set_threshold(100_000)
    from plugin_loom.cli.main import run_process

    run_process()


if __name__ == "__main__":
    main()

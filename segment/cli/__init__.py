"""The command: it turns flags into settings, and errors into one line and an exit status."""

import os
import sys
from collections.abc import Sequence
from importlib import import_module

from segment.errors import SegmentError, SettingsError

SUBCOMMANDS = ("compare", "measure", "score", "gui")
SOME_INPUT_FAILED, WRONG_CALL, INTERRUPTED = 1, 2, 130


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command line, and return its exit status."""
    arguments = list(sys.argv[1:] if argv is None else argv)
    name = arguments.pop(0) if arguments and arguments[0] in SUBCOMMANDS else "run"
    try:
        return int(import_module(f"segment.cli.{name}").main(arguments))
    except SegmentError as error:
        say(str(error))
        return WRONG_CALL if isinstance(error, SettingsError) else SOME_INPUT_FAILED
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        say(f"{where}{error.strerror or error}")
        return SOME_INPUT_FAILED
    except KeyboardInterrupt:
        say("interrupted; the same command carries on from here")
        # A plain exit would wait for the threads, and all that they hold is scratch.
        os._exit(INTERRUPTED)


def say(message: str) -> None:
    """Print one line on stderr."""
    print(f"segment: {printable(message)}", file=sys.stderr, flush=True)


def printable(text: str) -> str:
    """Spell out what a terminal would act on, such as a line break in a file's name."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)

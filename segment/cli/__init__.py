"""The command: it turns flags into settings, and errors into one line and an exit status."""

import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import TextIO

from segment.cli.startup import calm_the_collector
from segment.errors import SegmentError, SettingsError

SUBCOMMANDS = ("compare", "measure", "score", "gui")
SOME_INPUT_FAILED, WRONG_CALL, INTERRUPTED, CLOSED_PIPE = 1, 2, 130, 141
_CARRIES_ON = "the same command carries on from here"


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command line, and return its exit status."""
    if argv is None:
        calm_the_collector()
    for stream in ("stdout", "stderr"):
        if getattr(sys, stream) is None:  # closed, or a program with no console
            setattr(sys, stream, io.StringIO())
    arguments = list(sys.argv[1:] if argv is None else argv)
    name = arguments.pop(0) if arguments and arguments[0] in SUBCOMMANDS else "run"
    try:
        status = int(import_module(f"segment.cli.{name}").main(arguments))
        sys.stdout.flush()
        return status
    except BrokenPipeError:  # as in `segment ... | head`; the summary is the last thing done
        _silence(sys.stdout)
        return CLOSED_PIPE
    except SegmentError as error:
        _explain(error, str(error))
        return WRONG_CALL if isinstance(error, SettingsError) else SOME_INPUT_FAILED
    except OSError as error:
        where = error.filename2 or error.filename or "writing failed"
        _explain(error, f"{where}: {error.strerror or error}; mend that, and {_CARRIES_ON}")
        return SOME_INPUT_FAILED
    except KeyboardInterrupt as error:
        _explain(error, f"interrupted; {_CARRIES_ON}")
        # A plain exit would wait for the threads, and all that they hold is scratch.
        os._exit(INTERRUPTED)


def _explain(error: BaseException, message: str) -> None:
    """Say what had been done before `error`, and then `message`."""
    for line in [*getattr(error, "__notes__", ()), message]:
        say(line)


def say(message: str) -> None:
    """Print one line on stderr. The work goes on if nobody listens."""
    try:
        print(f"segment: {printable(message)}", file=sys.stderr, flush=True)
    except BrokenPipeError:
        _silence(sys.stderr)


def _silence(stream: TextIO) -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def printable(text: str) -> str:
    """Spell out what a terminal would act on or cannot show, such as a line break in a name."""
    text = "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)
    encoding = sys.stdout.encoding or "utf-8"
    return text.encode(encoding, "backslashreplace").decode(encoding)

"""Jobs that a worker can import by name."""

import os
import warnings

import riata
from riata.blocks.spreading import spread
from riata.language import tr


def where(*_):
    return os.getpid()


def chatter(text):
    print(text)
    warnings.warn(text, stacklevel=1)
    return os.getpid(), tr("Interrupted.")


def refuse(_):
    raise riata.InputError(str(os.getpid()))


def die_unless_in(process):
    return os.getpid() if os.getpid() == process else os._exit(1)


def nested(_):
    return set(spread(where, range(4))) == {os.getpid()}

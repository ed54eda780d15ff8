"""Python imports this at its start, from a folder that colline puts on PYTHONPATH."""

import os
import sys


def _track():  # type: () -> None
    folder, this = os.path.dirname(os.path.abspath(__file__)), sys.modules[__name__]
    try:
        if sys.hexversion >= 0x03090000:
            __import__("_colline_tracker").start(os.path.join(folder, "spool"))
    except Exception:  # noqa: BLE001
        # colline warns if no process says that it is tracked.
        pass
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != folder]
    # This hides the environment's own, which must still run.
    del sys.modules[__name__]
    try:
        __import__(__name__)
    except ImportError as error:
        sys.modules[__name__] = this
        if __name__ not in str(error):
            raise


_track()

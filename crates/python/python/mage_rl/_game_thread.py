"""Runs a Python game on a thread of its own, which answers the trainer's requests."""

import contextlib
import ctypes
import json
import sys
import threading
import traceback

from mage_bridge.host import Host
from mage_bridge.interface import GameError, GameLike

from ._native import Channel

# How long a finished call waits for the game to close its meta-episodes.
_CLOSING_SECONDS = 1.0


class GameThread:
    """All of a game's code runs on this one thread, so the game needs no locks."""

    def __init__(self, game: GameLike, timeout: float) -> None:
        self.channel = Channel(timeout)
        self._raised: BaseException | None = None
        self._thread = threading.Thread(
            target=self._serve, args=(game,), name="mage game", daemon=True
        )
        self._thread.start()

    def _serve(self, game: GameLike) -> None:
        # These skip checks of `json.loads` and `json.dumps` that our own messages do not need.
        decode = json.JSONDecoder().raw_decode
        encode = json.JSONEncoder(check_circular=False).encode
        exchange = self.channel.exchange
        host = None
        try:
            host = Host(game)
            request = exchange(None)
            while request is not None:
                request = exchange(encode(host.answer(decode(request)[0])))
        except BaseException as error:
            self._raised = error
            self.channel.close()
        # The call has its result or its error by now, and a failure here must not replace either.
        with contextlib.suppress(Exception):
            if host is not None:
                host.close()

    def blame(self, error: BaseException) -> BaseException:
        """The exception to raise for the trainer's `error`, which the game may have caused."""
        if self.channel.timed_out:
            frame = sys._current_frames().get(self._thread.ident or 0)
            where = "".join(traceback.format_stack(frame, limit=4)) if frame else ""
            return GameError(f"{error}\nThe game was here:\n{where}".rstrip())
        if self._raised is None:
            return GameError(str(error)) if self.channel.failed else error
        if sys.version_info >= (3, 11):
            self._raised.add_note(f"mage_rl: {error}")
        return self._raised

    def close(self) -> None:
        """Ends the thread. One that is stuck in a call outside Python ends when that returns."""
        self.channel.close()
        self._thread.join(0 if self.channel.timed_out else _CLOSING_SECONDS)
        if self._thread.is_alive():
            thread = ctypes.c_ulong(self._thread.ident or 0)
            ctypes.pythonapi.PyThreadState_SetAsyncExc(thread, ctypes.py_object(SystemExit))

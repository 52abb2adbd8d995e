"""Shows the events of a long call as progress bars, in a terminal or in a notebook."""

import sys
import warnings
from typing import Any

# In a log file, a bar is redrawn only this often.
_LOG_SECONDS = 30.0


class ProgressDisplay:
    """One bar at a time, on standard error or in the notebook's cell."""

    def __init__(self, enabled: bool) -> None:
        self._enabled = enabled
        self._bar: Any = None
        self._what = ""
        self._scores: dict[str, str] = {}

    def show(self, event: dict[str, Any]) -> None:
        kind = event["event"]
        if kind == "warning":
            # The stack level is that of the user's call to `train`, `evaluate` or `compare`.
            warnings.warn(event["text"], stacklevel=5)
        elif not self._enabled:
            return
        elif kind == "info":
            self.close()
            print(event["text"], file=sys.stderr)
        elif kind == "progress":
            if self._bar is None or event["what"] != self._what or event["done"] < self._bar.n:
                self._open(event)
            self._bar.update(event["done"] - self._bar.n)
        elif kind == "step":
            self._show_step(event["metrics"])

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
            self._bar = None

    def _open(self, event: dict[str, Any]) -> None:
        with warnings.catch_warnings():
            # Without ipywidgets, a notebook gets a text bar, which serves as well.
            warnings.simplefilter("ignore")
            from tqdm.auto import tqdm

        self.close()
        self._what = event["what"]
        is_watched = "ipykernel" in sys.modules or (sys.stderr and sys.stderr.isatty())
        self._bar = tqdm(
            desc=self._what,
            total=event["total"],
            initial=event["done"],
            unit=event["unit"],
            unit_scale=event["unit"] == "B",
            leave=self._what == "training",
            mininterval=0.1 if is_watched else _LOG_SECONDS,
            maxinterval=_LOG_SECONDS,
            delay=0 if is_watched or self._what == "training" else _LOG_SECONDS,
        )

    def _show_step(self, metrics: dict[str, Any]) -> None:
        if self._bar is None:
            return
        if metrics["stage"] == "warm_start":
            self._bar.set_description("warm start", refresh=False)
            self._bar.set_postfix(loss=f"{metrics['loss']:.3f}", refresh=False)
        else:
            means = [it["mean"] for it in metrics["batch"]["episodes"] if it["mean"] is not None]
            self._scores["episodes"] = f"{means[0]:+.2f} to {means[-1]:+.2f}"
            if "validation" in metrics:
                self._scores["validation"] = f"{metrics['validation']:+.3f}"
            self._bar.set_description("MAGE", refresh=False)
            self._bar.set_postfix(self._scores, refresh=False)
        self._bar.update(metrics["step"] - self._bar.n)

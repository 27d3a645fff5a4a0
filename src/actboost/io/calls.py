"""Call a language model for many rows: several at once, within a cap, and losing no reply."""

import math
import queue
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress

from actboost.io.language_models import Function, NoReply, Reply, Server, estimate_tokens

_REPLY_TOKENS = 15  # a short reply, and what the server puts around a message
_FAILURES_IN_A_ROW = 3  # This many calls without a reply are taken as an outage.
_TICK_SECONDS, _GRACE_SECONDS = 0.25, 3.0


def expected_tokens(prompt: str) -> int:
    """Return roughly how many tokens a call with this prompt will take."""
    return estimate_tokens(prompt) + _REPLY_TOKENS


class Calls:
    """Makes several calls at once, and counts their tokens against a cap.

    Attributes
    ----------
    failure
        The error of the latest call that got no reply, if any.
    """

    def __init__(
        self, model: Function | Server, at_once: int | None, max_tokens: int | None
    ) -> None:
        self.model, self._at_once = model, at_once or model.calls_at_once
        self._max_tokens = max_tokens or math.inf
        self._results: queue.SimpleQueue[tuple[int, Reply | BaseException]] = queue.SimpleQueue()
        self._out: dict[int, int] = {}  # the estimated tokens of each call that is under way
        self._estimated = self._failures_in_a_row = 0
        self.tokens, self.is_capped = 0, False
        self.failure: NoReply | None = None

    def run(
        self,
        prompts: Iterator[tuple[int, str]],
        save: Callable[[dict[int, Reply]], None],
        tick: Callable[[], None],
    ) -> None:
        """Call the model with each row's prompt, and `save` the replies as they come.

        If anything raises, as Ctrl-C does, the calls that are under way get a few seconds to end.
        """
        try:
            for row, prompt in prompts:
                estimate = expected_tokens(prompt)
                while self._out and not self._has_room(estimate):
                    self._collect(save)
                    tick()
                if not self._has_room(estimate):
                    self.is_capped = True
                    return
                self._out[row] = estimate
                # A daemon thread, so that a call that hangs cannot keep the program from ending.
                threading.Thread(target=self._call, args=(row, prompt), daemon=True).start()
            while self._out:
                self._collect(save)
                tick()
        except BaseException:
            deadline = time.monotonic() + _GRACE_SECONDS
            while self._out and time.monotonic() < deadline:
                with suppress(Exception):
                    self._collect(save)
            raise

    def _has_room(self, estimate: int) -> bool:
        """Tell whether another call may start. Estimates are corrected by the replies so far."""
        if self._max_tokens < math.inf and self._out and not self._estimated:
            return False
        correction = self.tokens / self._estimated if self._estimated else 1
        expected = self.tokens + correction * (sum(self._out.values()) + estimate)
        return len(self._out) < self._at_once and expected <= self._max_tokens

    def _call(self, row: int, prompt: str) -> None:
        try:
            self._results.put((row, self.model.reply(prompt)))
        except BaseException as error:
            self._results.put((row, error))

    def _collect(self, save: Callable[[dict[int, Reply]], None]) -> None:
        """Wait briefly for a call to end, save all that have ended, and raise any error."""
        results = []
        with suppress(queue.Empty):
            results.append(self._results.get(timeout=_TICK_SECONDS))
            while True:
                results.append(self._results.get_nowait())
        replies, errors = {}, []
        for row, result in results:
            estimate = self._out.pop(row)
            if isinstance(result, Reply):
                replies[row], self._failures_in_a_row = result, 0
                self.tokens += result.tokens
                self._estimated += estimate if result.tokens else 0
            elif isinstance(result, NoReply) and self._failures_in_a_row + 1 < _FAILURES_IN_A_ROW:
                self.failure, self._failures_in_a_row = result, self._failures_in_a_row + 1
                replies[row] = Reply(miss="no reply")
            else:
                errors.append(result)
        if replies:
            save(replies)
        if errors:
            raise errors[0]

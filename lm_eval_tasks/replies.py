"""Keeps each of a backend's replies as it comes, so that a failure loses none that was paid for."""

import asyncio
import hashlib
import json
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

from lm_eval.api.instance import Instance
from lm_eval.api.model import LM

from msft_trainer.errors import UsageError

_REQUESTS_AT_A_TIME = 2_048
_FAULTS_OF_ONE_TEXT = (400, 403, 413, 422, 451)
"""The HTTP statuses with which a server turns down a text that is filtered or too long."""
_REJECTIONS_BEFORE_ANY_REPLY = 5


class Replies:
    """`identity` tells one model's replies from another's in the file at `path`."""

    def __init__(self, model: LM, identity: str, path: Path | None) -> None:
        self._model, self._identity, self._path = model, identity, path
        self._known: dict[str, Any] = {}
        self._rejected: set[str] = set()
        for line in path.read_bytes().splitlines() if path and path.exists() else ():
            with suppress(ValueError):  # A kill may have cut the last line short.
                stored = json.loads(line)
                if _is_worth_keeping(stored["reply"]):
                    self._known[stored["request"]] = stored["reply"]

    def to(self, requests: Sequence[Instance]) -> list[Any]:
        """None for a request that the server rejects."""
        keys = [self._key(each.request_type, each.args) for each in requests]
        waiting = list(dict(zip(keys, requests, strict=True)).items())
        hook, self._model.cache_hook = self._model.cache_hook, self
        try:
            for start in range(0, len(waiting), _REQUESTS_AT_A_TIME):
                self._ask(waiting[start : start + _REQUESTS_AT_A_TIME])
        except Exception as error:
            if not isinstance(error, OSError) and not type(error).__module__.startswith("aiohttp"):
                raise
            kept = f"in {self._path}" if self._path else "by this classifier"
            raise UsageError(
                f"The backend failed ({error!r:.200}). {sum(key in self._known for key in keys)} of {len(keys)} "
                f"replies are kept {kept}, so ask again to go on from there. For an API, raise max_retries or timeout."
            ) from error
        finally:
            self._model.cache_hook = hook
        return [self._known.get(key) for key in keys]

    def add_partial(self, request_type: str, args: Sequence[Any], reply: Any) -> None:
        """lm-eval's backends call this after each reply, and with an empty one for a request that a failure cut off."""
        if (key := self._key(request_type, args)) in self._known or not _is_worth_keeping(reply):
            return
        self._known[key] = reply
        if self._path is not None:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with self._path.open("a", encoding="utf-8") as file:
                file.write("\n" + json.dumps({"format_version": 1, "request": key, "reply": reply}))

    def _ask(self, requests: list[tuple[str, Instance]]) -> None:
        """A backend gives up on the whole batch for one rejected text, so halving finds that text."""
        waiting = [(key, each) for key, each in requests if key not in self._known and key not in self._rejected]
        if not (asked := [each for _, each in waiting]):
            return
        try:
            replies = _outside_any_event_loop(getattr(self._model, asked[0].request_type), asked)
        except Exception as error:
            status = getattr(error, "status", None) or getattr(getattr(error, "response", None), "status_code", None)
            if status not in _FAULTS_OF_ONE_TEXT:
                raise
            if len(waiting) > 1:
                self._ask(waiting[: len(waiting) // 2])
                self._ask(waiting[len(waiting) // 2 :])
                return
            self._rejected.add(waiting[0][0])
            if not self._known and len(self._rejected) >= _REJECTIONS_BEFORE_ANY_REPLY:
                raise UsageError(
                    f"The server rejects every request ({error!r:.200}). Check the model's name, the key and the URL."
                ) from error
            return
        for (key, each), reply in zip(waiting, replies, strict=True):
            self.add_partial(each.request_type, each.args, reply)
            self._known.setdefault(key, reply)

    def _key(self, request_type: str, args: Sequence[Any]) -> str:
        # A backend may change the settings of a generation before it reports them.
        parts = [self._identity, args[0], args[1] if request_type == "loglikelihood" else None]
        return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


def _is_worth_keeping(reply: Any) -> bool:
    """The next run asks again for an empty reply, and for the log-probability 0 of a server that scored nothing."""
    return bool(reply) and (isinstance(reply, str) or reply[0] != 0)


def _outside_any_event_loop(call: Any, requests: list[Instance]) -> Any:
    """lm-eval starts a loop of its own for concurrent requests, which a notebook's thread does not allow."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(call, requests).result()
    return call(requests)

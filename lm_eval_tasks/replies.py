"""Keeps each of a backend's replies as it comes, so that a failure loses none that was paid for."""

import hashlib
import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from lm_eval.api.instance import Instance
from lm_eval.api.model import LM

from msft_trainer.errors import UsageError

_REQUESTS_AT_A_TIME = 2_048


class Replies:
    """`identity` tells one model's replies from another's in the file at `path`."""

    def __init__(self, model: LM, identity: str, path: Path | None) -> None:
        self._model, self._identity, self._path = model, identity, path
        self._known: dict[str, Any] = {}
        for line in path.read_bytes().splitlines() if path and path.exists() else ():
            with suppress(ValueError):  # A kill may have cut the last line short.
                stored = json.loads(line)
                self._known[stored["request"]] = stored["reply"]

    def to(self, requests: Sequence[Instance]) -> list[Any]:
        keys = [self._key(each.request_type, each.args) for each in requests]
        waiting = list({key: each for key, each in zip(keys, requests, strict=True) if key not in self._known}.values())
        hook, self._model.cache_hook = self._model.cache_hook, self
        try:
            for start in range(0, len(waiting), _REQUESTS_AT_A_TIME):
                asked = waiting[start : start + _REQUESTS_AT_A_TIME]
                for each, reply in zip(asked, getattr(self._model, asked[0].request_type)(asked), strict=True):
                    self.add_partial(each.request_type, each.args, reply)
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
        return [self._known[key] for key in keys]

    def add_partial(self, request_type: str, args: Sequence[Any], reply: Any) -> None:
        """lm-eval's backends call this after each reply."""
        if (key := self._key(request_type, args)) in self._known:
            return
        self._known[key] = reply
        if self._path is not None and reply:  # An empty reply is asked for again in the next run.
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with self._path.open("a", encoding="utf-8") as file:
                file.write("\n" + json.dumps({"format_version": 1, "request": key, "reply": reply}))

    def _key(self, request_type: str, args: Sequence[Any]) -> str:
        # A backend may change the settings of a generation before it reports them.
        parts = [self._identity, args[0], args[1] if request_type == "loglikelihood" else None]
        return hashlib.sha256(json.dumps(parts).encode()).hexdigest()

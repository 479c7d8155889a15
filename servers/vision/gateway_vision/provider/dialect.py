"""Learns from a provider's refusals which optional parameters its model takes."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from gateway_vision.provider.replies import Complaint

Json = dict[str, Any]

_UNSUPPORTED = re.compile(r"max_completion_tokens|unsupported|not supported|unknown|unrecognized|not permitted", re.I)
_FORMAT = re.compile(r"response_?format|json[_ ]?(schema|object|mode)|response_?(schema|mime)|output_config", re.I)


@dataclass(frozen=True)
class Wishes:
    max_tokens: int
    temperature: float | None = None
    formats: Sequence[Json] = ()
    """Values for `response_format`, the best first."""


@dataclass
class Dialect:
    """A temperature or a format is refused by value, since another might be taken."""

    limit_name: str = "max_tokens"  # The first to try, since Ollama silently ignores the newer name.
    refused: frozenset[str] = field(default_factory=frozenset)

    def parameters(self, wishes: Wishes) -> Json:
        chosen: Json = {self.limit_name: wishes.max_tokens}
        if wishes.temperature is not None and _key(wishes.temperature) not in self.refused:
            chosen["temperature"] = wishes.temperature
        if formats := [one for one in wishes.formats if _key(one) not in self.refused]:
            chosen["response_format"] = formats[0]
        return chosen

    def adapt(self, sent: Json, complaint: Complaint) -> bool:
        """Give up the parameter that the complaint names, and say whether there was one."""
        said = f"{complaint.parameter} {complaint.code} {complaint.message}"
        if "max_tokens" in sent and "max_tokens" in said and _UNSUPPORTED.search(said):
            self.limit_name = "max_completion_tokens"
        elif "temperature" in sent and "temperature" in said.lower():
            self.refused |= {_key(sent["temperature"])}
        elif "response_format" in sent and _FORMAT.search(said):
            self.refused |= {_key(sent["response_format"])}
        else:
            return False
        return True


def _key(value: Any) -> str:
    return json.dumps(value, sort_keys=True)

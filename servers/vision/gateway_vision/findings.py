"""The findings object: what the model is asked for, and how an answer is brought into its shape."""

import json
from typing import Any

from typing_extensions import TypedDict

from gateway_vision.provider.json_text import json_in

_LISTS = ("observations", "interpretations", "uncertainty")
_SCHEMA = {
    "type": "object",
    "properties": {"summary": {"type": "string"}}
    | {name: {"type": "array", "items": {"type": "string"}} for name in _LISTS},
    "required": ["summary", *_LISTS],
    "additionalProperties": False,
}

REQUEST = (
    'Answer with one JSON object and nothing else. It has four keys: "summary" (a string: the short answer),'
    ' "observations" (directly visible facts), "interpretations" (inferences from them) and "uncertainty" (what cannot'
    " be determined). The last three are arrays of strings, and may be empty."
)
FORMATS = (
    {"type": "json_object"},
    {"type": "json_schema", "json_schema": {"name": "findings", "strict": True, "schema": _SCHEMA}},
)


class Findings(TypedDict):
    summary: str
    observations: list[str]
    interpretations: list[str]
    uncertainty: list[str]


def read_findings(text: str, warnings: list[str]) -> Findings:
    """Always the four fields with their types. Whatever had to be mended is warned of."""
    try:
        given = json_in(text)
    except ValueError:
        warnings.append("Vision response was not valid JSON; returned raw summary fallback.")
        return _raw(text, "The response could not be parsed as JSON, so summary holds it as it came.")
    if not isinstance(given, dict) or not given.keys() & {"summary", *_LISTS}:
        warnings.append("Vision response was JSON but not a findings object; returned raw summary fallback.")
        return _raw(text, "The response was not a findings object, so summary holds it as it came.")
    findings = Findings(
        summary=" ".join(_strings(given.get("summary"))),
        observations=_strings(given.get("observations")),
        interpretations=_strings(given.get("interpretations")),
        uncertainty=_strings(given.get("uncertainty")),
    )
    faults = [
        f"{name} was {'of the wrong type' if name in given else 'missing'}"
        for name, value in findings.items()
        if given.get(name) != value
    ]
    faults += [f"{name[:50]} was dropped" for name in given if name not in findings]
    if faults:
        warnings.append(f"Vision response did not fit the findings schema and was mended: {'; '.join(faults[:10])}.")
    return findings


def _raw(text: str, reason: str) -> Findings:
    return Findings(summary=text, observations=[], interpretations=[], uncertainty=[reason])


def _strings(value: Any) -> list[str]:
    items = value if isinstance(value, list) else [value] if value not in (None, "") else []
    return [item if isinstance(item, str) else json.dumps(item, ensure_ascii=False) for item in items]

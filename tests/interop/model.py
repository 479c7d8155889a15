"""A stand-in for a model behind OpenAI's Responses API. It calls one tool, and then says what that gave."""

import json

from tests.servers.support.site import Reply

USAGE = {
    "input_tokens": 1,
    "input_tokens_details": {"cached_tokens": 0},
    "output_tokens": 1,
    "output_tokens_details": {"reasoning_tokens": 0},
    "total_tokens": 2,
}


class Model:
    def __init__(self, site, tool, arguments):
        """The client puts a prefix of its own before the name of `tool`."""
        self.url = site.add("/v1/responses", self._respond).removesuffix("/responses")
        self.offered = set()
        self._tool, self._arguments = tool, arguments

    def _respond(self, request):
        asked = json.loads(request.body)
        item = {"id": "item_1", "status": "completed", **self._next_item(asked)}
        response = {"id": "resp_1", "object": "response", "created_at": 1, "model": asked["model"], "output": [item]}
        response |= {"status": "completed", "usage": USAGE}
        if not asked.get("stream"):
            return Reply(json.dumps(response), headers={"Content-Type": "application/json"})
        events = "".join(f"event: {one['type']}\ndata: {json.dumps(one)}\n\n" for one in _events(response, item))
        return Reply(events, headers={"Content-Type": "text/event-stream"})

    def _next_item(self, asked):
        functions = list(_functions(asked.get("tools") or []))
        self.offered |= {function["name"] for function in functions}
        outputs = [item["output"] for item in asked["input"] if item.get("type") == "function_call_output"]
        wanted = next((function for function in functions if function["name"].endswith(self._tool)), None)
        if wanted and not outputs:
            return {"type": "function_call", "call_id": "call_1", "arguments": json.dumps(self._arguments), **wanted}
        words = {"type": "output_text", "text": f"The tool gave {outputs}", "annotations": []}
        return {"type": "message", "role": "assistant", "content": [words]}


def _functions(tools, **namespace):
    for tool in tools:
        if tool["type"] == "namespace":
            yield from _functions(tool["tools"], namespace=tool["name"])
        elif tool["type"] == "function":
            yield {"name": tool["name"], **namespace}


def _events(response, item):
    place = {"output_index": 0, "item_id": item["id"]}
    yield {"type": "response.created", "response": {**response, "status": "in_progress", "output": []}}
    if item["type"] == "message":
        yield {"type": "response.output_item.added", **place, "item": {**item, "content": []}}
        yield {"type": "response.output_text.delta", **place, "content_index": 0, "delta": item["content"][0]["text"]}
    else:
        yield {"type": "response.output_item.added", **place, "item": {**item, "arguments": ""}}
        yield {"type": "response.function_call_arguments.delta", **place, "delta": item["arguments"]}
    yield {"type": "response.output_item.done", **place, "item": item}
    yield {"type": "response.completed", "response": response}

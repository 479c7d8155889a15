import httpx2

from tests.support.world import TOKEN

ECHO = {"name": "kid_echo", "arguments": {"text": "x" * 500}}


def test_tools_are_listed_and_called_without_a_handshake(world):
    served = world.configure({"kid": world.child("kid")}, maxResultChars=100).serve_http()
    headers = {"authorization": f"Bearer {TOKEN}", "content-type": "application/json"}
    http = world.stack.enter_context(httpx2.Client(base_url=served.url, headers=headers, trust_env=False))

    def call(**body):
        return http.post("/tools/call", **body).json()

    assert "kid_echo" in [tool["name"] for tool in http.get("/tools/list").json()["result"]["tools"]]
    expected = {"content": [{"type": "text", "text": "x" * 500}], "isError": False}
    assert call(json=ECHO)["result"] == expected
    envelope = {"jsonrpc": "2.0", "id": 7, "method": "tools/call", "params": ECHO}
    assert call(json=envelope) == {"jsonrpc": "2.0", "id": 7, "result": expected}
    assert call(json={"name": "kid_echo"})["result"]["isError"]

    wrong = [{"content": "{"}, {"json": {"params": ECHO}}, {"json": {**envelope, "method": "x"}}, {"json": {}}]
    assert [call(**body)["error"]["code"] for body in wrong] == [-32700, -32600, -32601, -32602]

    extension = {"origin": "chrome-extension://abc"}
    assert http.get("/tools/list", headers=extension).headers["access-control-allow-origin"] == extension["origin"]
    assert http.get("/tools/list", headers={**extension, "authorization": "none"}).status_code == 401
    assert http.get("/tools/list", headers={"origin": "https://evil.example"}).status_code == 403

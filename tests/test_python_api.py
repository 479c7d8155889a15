import asyncio

import pytest

from gateway import (
    CallError,
    ConsentAnswer,
    Gateway,
    GatewayError,
    ToolError,
    UnknownName,
    Workflow,
    WorkflowError,
    WorkflowStep,
)
from tests.support.package import LocalPackage
from tests.support.world import is_alive


def use(world, work, **options):
    async def run():
        async with Gateway.from_config(world.config, home=world.home, **options) as gateway:
            return await work(gateway)

    return asyncio.run(run())


@pytest.fixture
def world(world):
    return world.configure({"kid": world.child("kid", category="testing")})


def test_tools_are_found_and_called_and_children_end_with_the_block(world):
    async def work(gateway):
        assert gateway.get_tool("kid_echo").full_name == "kid.echo"
        assert (await gateway.search_tools("repeat a text", "testing"))[0].name == "blob"
        assert await gateway.call("kid.echo", {"text": "a"}) == await gateway.call("kid.echo", text="a") == "a"
        assert await gateway.call("kid.echo", arguments={"text": "a"}) == "a"
        assert (await gateway.call("kid.lookup", name="n", arguments="a"))["name"] == "n"
        assert await gateway.call("kid.mirror", result={"structuredContent": {"result": [1]}}) == [1]
        with pytest.raises(UnknownName, match=r"kid\.echo"):
            gateway.get_tool("kid.ecko")
        with pytest.raises(ToolError) as failure:
            await gateway.call("kid.mirror", result={"isError": True, "structuredContent": {"error": "no_luck"}})
        assert failure.value.code == "no_luck"
        return (await gateway.call("kid.inspect"))["pid"]

    assert not is_alive(use(world, work))


@pytest.mark.parametrize("style", ["function", "coroutine"])
def test_installing_needs_the_consent_callback(world, style):
    asked = []

    def agree(request):
        asked.append((request.server, request.tool))
        return True

    async def agree_later(request):
        return ConsentAnswer(install=agree(request))

    world.configure({"kid": LocalPackage(world.folder / "package").entry})
    with pytest.raises(CallError, match="consent_required"):
        use(world, lambda gateway: gateway.call("kid.echo", text="a"))
    on_consent = agree if style == "function" else agree_later
    assert use(world, lambda gateway: gateway.call("kid.echo", text="a"), on_consent=on_consent) == "a"
    assert asked == [("kid", "kid.echo")]


def test_a_workflow_passes_its_context_from_step_to_step(world):
    steps = [
        WorkflowStep("kid.echo", lambda context: {"text": context["word"] * 2}, "twice"),
        WorkflowStep("kid.crash", when=lambda context: context["word"] == "stop"),
        WorkflowStep(tool="kid.echo", params=lambda context: {"text": context["twice"] + "!"}, output_var="loud"),
    ]
    shout = Workflow("shout", steps)
    assert use(world, lambda gateway: shout.execute({"word": "ha"})) == {"word": "ha", "twice": "haha", "loud": "haha!"}
    with pytest.raises(WorkflowError, match=r"(?s)step 2 \(kid.crash\).*Already done: step 1"):
        use(world, lambda gateway: gateway.run_workflow(shout, {"word": "stop"}))
    with pytest.raises(KeyError, match="failed at step 1"):
        use(world, lambda gateway: shout.execute())
    with pytest.raises(GatewayError, match="async with"):
        asyncio.run(shout.execute())

"""Gets a person's yes before anything is installed."""

from typing import NamedTuple

from gateway.context import AskConsent, Caller, ConsentAnswer, ConsentRequest
from gateway.errors import CallError, Code, RpcError
from gateway.install.ledger import Choice, Ledger
from gateway.protocol.codec import Json, as_object
from gateway.protocol.eras import Era, declares
from gateway.settings.packages import Kind, Package
from gateway.settings.source import ConfigSource
from gateway.settings.specs import ServerSpec
from gateway.tasks import SharedWork

_SOURCES = {
    Kind.BUNDLED: "bundled with the gateway, with its libraries from PyPI",
    Kind.PYPI: "PyPI",
    Kind.NPM: "npm",
    Kind.LAUNCHER: "a command that may download code, and runs it",
}
_FORM = {
    "type": "object",
    "properties": {"remember": {"type": "boolean", "title": "Remember my choice for this server", "default": False}},
}


def describe(spec: ServerSpec, package: Package, tool: str | None = None) -> ConsentRequest:
    is_from_registry = package.name or package.kind is Kind.LAUNCHER
    source = _SOURCES[package.kind] if is_from_registry else "a path or an address, not a registry"
    source += f", with {', '.join(package.index)}" if package.index else ""
    size_mb = spec.manifest.base.size_mb if spec.manifest else None
    return ConsentRequest(spec.name, spec.secrets.hide(str(package)), spec.secrets.hide(source), tool, size_mb)


def is_consent_question(params: Json) -> bool:
    """By identity, so that no child can pass a question of its own off as one."""
    return params.get("requestedSchema") is _FORM


def question_text(request: ConsentRequest) -> str:
    need = f'The tool "{request.tool}" needs the' if request.tool else "You asked for the"
    size = f"\nSize: about {request.size_mb:g} MB" if request.size_mb else ""
    return (
        f'{need} server "{request.server}", which is not installed.\n\n'
        f"Package: {request.package}\nSource: {request.source}{size}\n\nDownload and install it now?"
    )


class Wanted(NamedTuple):
    spec: ServerSpec
    package: Package
    request: ConsentRequest
    client: str


class Consent:
    def __init__(self, ledger: Ledger, source: ConfigSource) -> None:
        self._ledger = ledger
        self._source = source
        self._wanted: dict[str, Wanted] = {}
        self._questions: SharedWork[ConsentAnswer] = SharedWork()

    def standing_answer(self, spec: ServerSpec, package: Package) -> bool | None:
        """What the config, an earlier install or a remembered choice already says."""
        records = self._ledger.read()
        if spec.auto_download or records.all_of(package):
            return True
        choice = records.choices.get(spec.name)
        return choice.install if choice and choice.package == package.key else None

    def waiting(self) -> list[Wanted]:
        """The installs that a call has needed where nobody could be asked, and that nobody has decided on since."""
        return [one for one in self._wanted.values() if self.standing_answer(one.spec, one.package) is None]

    def dismiss(self, spec: ServerSpec) -> None:
        """It leaves `waiting` until a call needs it again."""
        self._wanted.pop(spec.qualified_name, None)

    async def require(self, spec: ServerSpec, package: Package, caller: Caller, tool: str | None) -> None:
        request = describe(spec, package, tool)
        answer = self.standing_answer(spec, package)
        # Asking for the server itself, with no tool, overrides a remembered no.
        if answer is None or (answer is False and tool is None):
            try:
                answer = await self._ask(request, package, caller, self.how_to("install", spec))
            except CallError:
                self._wanted[spec.qualified_name] = Wanted(spec, package, request, caller.client.name)
                raise
            self.dismiss(spec)
        if not answer:
            text = f"Installing {spec.name!r} ({request.package}) was declined, so nothing was installed."
            advice = f"Some clients decline without showing the question. To install it, {self.how_to('install', spec)}"
            raise CallError(Code.CONSENT_DECLINED, f"{text} {advice}")

    def command(self, server: str) -> str:
        return self._source.command("servers", "install", server)

    def how_to(self, action: str, spec: ServerSpec) -> str:
        """Commands go by their working folder, so that is named where it decides which package is meant."""
        follows_client = spec.package and spec.package.index and spec.folder.is_relative_to(spec.workspace.folder)
        folder = spec.project or (spec.workspace.folder if follows_client else None)
        return f"{f'go to {folder} and ' if folder else ''}run: {self._source.command('servers', action, spec.name)}"

    async def _ask(self, request: ConsentRequest, package: Package, caller: Caller, how_to: str) -> bool:
        if caller.profile and not caller.profile.allow_install:
            text = f"The server {request.server!r} is not installed, and your profile may not install servers."
            raise CallError(Code.CONSENT_REQUIRED, f"{text} Ask the owner to {how_to}")
        ask = caller.on_consent or _by_elicitation(caller)
        try:
            if ask is None:
                raise _nobody_to_ask(request, how_to)
            if caller.era is Era.MODERN:  # Its client may never come back, which would leave the others waiting.
                answer = await ask(request)
            else:
                answer = await self._questions.join((package.key, caller.client), lambda: ask(request))
        except RpcError as error:
            raise _nobody_to_ask(request, how_to) from error
        if answer.remember:
            choice = Choice(package=package.key, install=answer.install)
            self._ledger.change(lambda records: records.choices.update({request.server: choice}))
        return answer.install


def _nobody_to_ask(request: ConsentRequest, how_to: str) -> CallError:
    text = f"The server {request.server!r} ({request.package}) is not installed, and nobody can be asked here."
    return CallError(Code.CONSENT_REQUIRED, f"{text} To install it, {how_to}")


def _by_elicitation(caller: Caller) -> AskConsent | None:
    async def ask(request: ConsentRequest) -> ConsentAnswer:
        params: Json = {"mode": "form", "message": question_text(request), "requestedSchema": _FORM}
        reply = await caller.ask("elicitation/create", params)
        remember = as_object(reply.get("content")).get("remember") is True and reply.get("action") != "cancel"
        return ConsentAnswer(install=reply.get("action") == "accept", remember=remember)

    return ask if declares(caller.capabilities, "elicitation/create", {}) else None

"""The keys of a config file. The JSON Schema and the config reference are generated from these."""

from __future__ import annotations

import re
from collections.abc import Iterable
from enum import StrEnum
from fnmatch import fnmatchcase
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import (
    AfterValidator,
    AliasChoices,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
)
from pydantic.alias_generators import to_camel

from gateway.errors import nearest
from gateway.settings.ask import as_rules
from gateway.settings.workflows import Definition

CONFIG_VERSION = 1
_PERIODS = {"s": 1, "sec": 1, "second": 1, "m": 60, "min": 60, "minute": 60, "h": 3600, "hour": 3600, "day": 86400}


class Scope(StrEnum):
    """Who shares one running instance of a server: nobody, the clients in one project, or all of the user's."""

    CLIENT = "client"
    PROJECT = "project"
    USER = "user"


class Rate(NamedTuple):
    calls: int
    seconds: int

    @classmethod
    def parse(cls, text: str) -> Rate:
        # Only a word has a plural: "ms" is not minutes.
        match = re.fullmatch(r"\s*([1-9]\d*)\s*/\s*([a-z]+?)(?:(?<=\w\w)s)?\s*", text.lower())
        if not match or match[2] not in _PERIODS:
            raise ValueError('write it like "30/minute", with second, minute, hour or day')
        return cls(int(match[1]), _PERIODS[match[2]])


def _checked_rate(text: str) -> str:
    Rate.parse(text)
    return text


def _as_text(value: Any) -> Any:
    """People write `"PORT": 8080` and `"DEBUG": true`, and other clients accept both."""
    if isinstance(value, bool):
        return str(value).lower()
    return str(value) if isinstance(value, int | float) else value


def _without_nulls(value: Any) -> Any:
    return {name: item for name, item in value.items() if item is not None} if isinstance(value, dict) else value


def _as_words(value: Any) -> Any:
    return value.replace(",", " ").split() if isinstance(value, str) else value


Words = Annotated[list[str], BeforeValidator(_as_words, json_schema_input_type=list[str] | str)]
AskRules = Annotated[list[str], BeforeValidator(as_rules, json_schema_input_type=list[str] | str | bool)]
Text = Annotated[str, BeforeValidator(_as_text, json_schema_input_type=str | float | bool)]
Variables = Annotated[dict[str, Text], BeforeValidator(_without_nulls)]
RateText = Annotated[str, AfterValidator(_checked_rate)]
Seconds = Annotated[float, Field(gt=0, le=1e7)]
SecondsOrOff = Annotated[float, Field(ge=0, le=1e9)]
Address = Annotated[str, Field(pattern=r"^https?://[^/\s]")]
Chars = Annotated[int, Field(ge=0)]


class Section(BaseModel):
    # Unknown keys are kept, since configs pasted from other clients have their own; near misses get a warning.
    model_config = ConfigDict(alias_generator=to_camel, extra="allow", frozen=True)

    def misspelt_keys(self) -> list[str]:
        return self.misspelt(self.model_extra) if self.model_extra else []

    @classmethod
    def misspelt(cls, keys: Iterable[str]) -> list[str]:
        known = [field.alias or to_camel(name) for name, field in cls.model_fields.items()]
        guesses = {key: nearest(key, known) for key in keys if key not in known}
        return [f"unknown key {key!r} is ignored; did you mean {near[0]!r}?" for key, near in guesses.items() if near]


class OAuth(Section):
    """For `gateway servers login`, where a remote server needs more than its `url`."""

    # Codex writes these keys as `client_id`, and opencode has `scope`.
    model_config = ConfigDict(validate_by_name=True)

    client_id: str | None = Field(None, description="The id of a client that was registered beforehand.")
    client_secret: str | None = Field(None, description="That client's secret, if it has one.")
    issuer: str | None = Field(None, description="The provider to sign in at. Default: the one that the server names.")
    scopes: Words | None = Field(
        None,
        validation_alias=AliasChoices("scopes", "scope"),
        description="A list, or one string. Default: those that the server asks for.",
    )
    redirect_uri: str | None = Field(None, description="As registered. Default: a loopback address on a free port.")
    callback_port: int | None = Field(
        None, ge=0, le=65535, description="Short for the `redirectUri` `http://localhost:PORT/callback`."
    )
    resource: str | bool = Field(
        True, description="The `resource` parameter, or `false` to leave it out. Default: what the server names."
    )
    assume_pkce: bool = Field(False, description="Go on although the provider's metadata does not mention PKCE.")
    skip_issuer_check: bool = Field(False, description="Go on although the provider's metadata names another issuer.")


class ToolOverride(Section):
    """One entry under a server's `tools`: what holds for that tool, whatever the server says."""

    description: str | None = Field(None, description="What models and search read.")
    read_only: bool | None = Field(None, description="Whether it changes nothing.")
    destructive: bool | None = Field(None, description="Whether it may delete or overwrite something.")


def _only_overrides(value: Any) -> Any:
    """Other clients have a `tools` key of their own, such as a list of names, which is ignored."""
    return {name: item for name, item in value.items() if isinstance(item, dict)} if isinstance(value, dict) else {}


def _with_the_relevant_error(value: Any, validate: ValidatorFunctionWrapHandler) -> Any:
    """Of a key that takes a boolean or more: whoever gave a list or an object need not hear that it is no boolean."""
    try:
        return validate(value)
    except ValidationError as error:
        problem = error.errors()[-1 if isinstance(value, dict | list) else 0]
        key = [f"in {part!r}, " for part in problem["loc"][1:2] if isinstance(part, str)]
        text = problem["msg"].removeprefix("Value error, ")
        raise ValueError("".join([*key, text[:1].lower(), text[1:]])) from None


_EITHER = WrapValidator(_with_the_relevant_error)


def _checked_domain(text: str) -> str:
    if not re.fullmatch(r"(\*\.)?[\w-]+(\.[\w-]+)*(:\d{1,5})?", text):
        raise ValueError(f"write {text!r} like example.com, *.example.com or localhost:8080")
    return text.encode("idna").decode().lower()


class SandboxSettings(Section):
    """Under `sandbox`: what a server may reach besides the system, its own program and its own folders."""

    # A misspelt `network` that was ignored would grant more than was meant.
    model_config = ConfigDict(extra="forbid")

    read: list[Annotated[str, Field(min_length=1)]] = Field([], description="Files and folders that it may read.")
    write: list[Annotated[str, Field(min_length=1)]] = Field([], description="Those that it may read and change.")
    network: Annotated[bool | list[Annotated[str, AfterValidator(_checked_domain)]], _EITHER] = Field(
        True, description="`true`, `false`, or the only domains that it may reach."
    )


class ServerEntry(Section):
    """One server under `mcpServers`. It needs one of `use`, `command`, `package` and `url`."""

    use: str | None = Field(None, description="The name of a server that the gateway knows, such as `parsing`.")
    command: str | None = Field(None, description="The program to run. `npx` and `uvx` lines are installed once.")
    args: list[Text] = Field([], description="The program's arguments.")
    env: Variables = Field({}, description="Variables for the child, which inherits only a safe few.")
    cwd: str | None = Field(None, description="The child's working folder. Default: its project's, or the config's.")
    scope: Scope | None = Field(
        None, description="Who shares one process. Default: `client`, unless the gateway knows that more is safe."
    )
    package: str | None = Field(None, description="What to install first: `pypi:SPEC` or `npm:SPEC`.")
    extras: list[str] = Field([], description="Optional parts of a Python package.")
    with_: list[str] = Field([], alias="with", description="More requirements for the same install, such as `mcp<2`.")
    url: str | None = Field(None, description="The address of a remote server.")
    headers: dict[str, Text] = Field({}, description="HTTP headers for a remote server.")
    oauth: OAuth = Field(OAuth(), description="How to sign in to a remote server.")
    type: str | None = Field(None, description="`http` or `sse` for a remote server. Default: whichever answers.")
    config: dict[str, Any] = Field({}, description="The child's own settings, given as JSON in `MCP_SERVER_CONFIG`.")
    enabled: bool = Field(True, description="`false` switches the server off.")
    disabled: bool = Field(False, description="`true` switches the server off.")
    description: str | None = Field(None, description="What the server is for. Search uses it.")
    auto_download: bool | None = Field(None, description="Install without asking. Default: the global value.")
    prefix: str | None = Field(None, description='Goes before listed names. Default: the name. `""` adds nothing.')
    category: str | None = Field(None, description="The category of this server's tools, for search.")
    include_tools: list[str] | None = Field(None, description="Offer only the tools that match these globs.")
    exclude_tools: list[str] = Field([], description="Never offer the tools that match these globs.")
    ask: AskRules = Field([], description="Globs of its tools that need a person's yes. They follow the global ones.")
    listed: bool = Field(
        True, description="`false` leaves its tools out of `tools/list`, unless pinned. Search and calls reach them."
    )
    tools: Annotated[dict[str, ToolOverride], BeforeValidator(_only_overrides)] = Field(
        {}, description="Overrides of what the server says about its tools, by their names."
    )
    validate_arguments: bool = Field(True, description="`false` passes arguments on unchecked and unconverted.")
    cache: bool | list[str] | None = Field(
        None, description="`true` caches read-only tools, a list caches those tools, `false` none."
    )
    rate_limit: RateText | None = Field(None, description='Such as `"30/minute"`.')
    protocol: Literal["auto", "match", "legacy", "modern"] = Field(
        "auto", description="`auto` runs one process, in its first caller's era; `match` runs one for each era in use."
    )
    sandbox: Annotated[bool | SandboxSettings, _EITHER] | None = Field(
        None, description="`true` or an object confines it, and `false` does not. Default: the global value."
    )
    max_concurrent_calls: int = Field(16, ge=1, description="How many calls this server gets at once.")
    tool_timeout: Seconds | None = Field(None, description="Overrides the global value.")
    start_timeout: Seconds | None = Field(None, description="Overrides the global value.")
    idle_timeout: SecondsOrOff | None = Field(None, description="Overrides the global value.")
    cache_ttl: SecondsOrOff | None = Field(None, alias="cacheTTL", description="Overrides the global value.")
    max_result_chars: Chars | None = Field(None, description="Overrides the global value.")


class SearchSettings(Section):
    """How tools are searched."""

    backend: Literal["onnx", "sentence-transformers", "keyword"] = Field("onnx", description="What ranks the tools.")
    model: str | list[Annotated[str, Field(min_length=1)]] | None = Field(
        None, description="A model's hub name or folder, or a list of them to use together. Default: all-MiniLM-L6-v2."
    )


class ScriptLimits(Section):
    """What one run of a script may use."""

    seconds: Seconds = Field(30, description="Seconds of computing. Waiting for a tool or a person does not count.")
    memory_mb: int = Field(512, ge=16, le=1_000_000, description="Megabytes of memory.")
    calls: int = Field(10_000, ge=1, description="How many tool calls.")


class Oidc(Section):
    """The OpenID Connect provider whose JWTs are accepted."""

    model_config = ConfigDict(extra="forbid")

    issuer: Address = Field(description="Exactly as in the tokens' `iss`.")
    audience: str = Field(min_length=1, description="What the tokens' `aud` must hold.")
    jwks_url: Address | None = Field(None, description="Default: what the issuer's discovery document says.")
    profile_claim: str | None = Field(None, description="A claim, such as `groups`, that names the holder's profile.")
    profile: str | None = Field(None, description="The profile where no claim names one.")
    scopes: list[str] | None = Field(None, description="What clients should ask the provider for.")


class Settings(Section):
    """`mcpSettings`: what holds for all servers."""

    auto_discover_tools: bool = Field(True, description="Start a server that has no snapshot once, to learn its tools.")
    auto_download: bool = Field(False, description="Install servers without asking.")
    tool_timeout: Seconds = Field(
        30, description="Seconds for a call, queueing included. Progress renews it, up to ten times its length."
    )
    start_timeout: Seconds = Field(30, description="Seconds for a child to start and answer.")
    idle_timeout: SecondsOrOff = Field(600, description="Seconds until an unused child is stopped. 0 keeps it.")
    daemon_idle_timeout: SecondsOrOff = Field(
        60, description="Seconds from its last client and job until the daemon of `serve --shared` ends."
    )
    max_concurrent_calls: int = Field(64, ge=1, description="How many calls run at once, across all servers.")
    retry_failed_calls: bool = Field(True, description="Retry once, where that cannot repeat an effect.")
    cache_tool_results: bool = Field(True, description="The master switch of the result cache.")
    cache_ttl: SecondsOrOff = Field(3600, alias="cacheTTL", description="Seconds that a cached result is used.")
    expose: Literal["all", "search"] = Field(
        "all", description="`search` lists only `pinnedTools` and the gateway's own tools."
    )
    ask: AskRules = Field(
        [], description="Globs of the tools whose calls need a person's yes, or `destructive`. `!` before one exempts."
    )
    pinned_tools: list[str] = Field([], description="Names or globs of the tools that are always listed.")
    max_result_chars: Chars = Field(
        0, description="A longer result is stored, and the client gets a preview and a reference. 0 is off."
    )
    reply_within: SecondsOrOff = Field(
        0, description="Seconds after which a running call is answered with a reference to wait on. 0 is off."
    )
    cors_origins: list[str] = Field([], description="Web origins that may call the HTTP endpoint.")
    allowed_hosts: list[str] = Field([], description="Host names, besides loopback, that HTTP answers to.")
    sandbox: Annotated[bool | SandboxSettings, _EITHER] = Field(
        False, description="`true` or an object confines every server that runs on this machine."
    )
    pin_tools: bool = Field(False, description="Withhold a new or changed tool until `gateway servers approve`.")
    oidc: Oidc | None = Field(None, description="Accept the JWTs of this provider.")
    public_url: Address | None = Field(None, description="The address of `/mcp` as clients see it, behind a proxy.")
    redis_url: str | None = Field(None, description="Share the cache, results, limits and tokens between replicas.")
    record_calls: bool | None = Field(None, description="Write `logs/calls.jsonl`. Default: when serving HTTP.")
    activity: Literal["off", "calls", "arguments"] = Field(
        "calls", description="What `gateway activity` keeps. `arguments` adds the start of arguments and results."
    )
    drain_delay: SecondsOrOff = Field(0, description="Seconds from SIGTERM until no new request is taken.")
    script_limits: ScriptLimits = Field(ScriptLimits(), description="What one run of a script may use.")
    search: SearchSettings = Field(SearchSettings(), description="How tools are searched.")


class Profile(Section):
    """One entry under `profiles`: what the holder of a token may do."""

    # A misspelt `deny` that was ignored would grant more than was meant.
    model_config = ConfigDict(extra="forbid")

    allow: list[str] = Field(["*"], description="Globs over full names, such as `github.*`.")
    deny: list[str] = Field([], description="Globs that win over `allow`. They also match listed names and servers.")
    read_only: bool = Field(False, description="Only tools that are marked read-only.")
    rate_limit: RateText | None = Field(None, description='Calls for each holder, such as `"100/minute"`.')
    allow_install: bool = Field(False, description="The holder may consent to installs.")
    allow_panel: bool = Field(False, description="The holder may use the panel.")

    def permits(self, full_name: str, *, read_only: bool = True) -> bool:
        is_allowed = any(fnmatchcase(full_name, glob) for glob in self.allow) and (read_only or not self.read_only)
        return is_allowed and not self.denies(full_name, full_name.partition(".")[0])

    def denies(self, *names: str) -> bool:
        return any(fnmatchcase(name, glob) for glob in self.deny for name in names)

    def reaches(self, server: str) -> bool:
        """Whether the holder may know of the server: anything of it could be allowed."""
        named = any(fnmatchcase(server, glob.rpartition(".")[0]) or glob.startswith("*") for glob in self.allow)
        begun = any(glob.startswith(f"{server}.") or fnmatchcase(f"{server}.", glob) for glob in self.allow)
        return (named or begun) and not self.denies(f"{server}.", server)


class Project(Section):
    """One entry under `projects`: what only the clients that work in that folder see."""

    mcp_servers: dict[str, ServerEntry] = Field({}, description="They run in that folder, and win on a shared name.")


class ConfigFile(Section):
    """The config of the gateway."""

    model_config = ConfigDict(defer_build=True)

    config_version: Literal[1] = Field(1, description="The version of this format.")
    mcp_servers: dict[str, ServerEntry] = Field({}, description="The servers, by name.")
    projects: dict[str, Project] = Field({}, description="Further servers, by the folder of their project.")
    mcp_settings: Settings = Field(Settings(), description="What holds for all servers.")
    profiles: dict[str, Profile] = Field({}, description="What the holders of tokens may do, by the profile's name.")
    workflows: dict[str, Definition | str | dict[Literal["use"], str]] = Field(
        {}, description='By name: a workflow, the path of its file, or `{"use": EXAMPLE}`.'
    )

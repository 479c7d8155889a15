"""What `serve` may set over the config, and who is being served."""

from dataclasses import dataclass

from gateway.context import OWNER
from gateway.settings.config import Config
from gateway.settings.models import Profile

_NOTHING = Profile(allow=[])
_ALL_TOOLS = Profile()


@dataclass(frozen=True)
class Overrides:
    expose: str | None = None
    reply_within: float | None = None


@dataclass(frozen=True)
class Holder:
    """Whoever presented a token, or started the gateway."""

    identity: str = OWNER
    profile_name: str | None = None
    is_guest: bool = False
    """Only a profile lets anyone but the owner install, or use the panel."""

    def profile(self, config: Config) -> Profile | None:
        """A profile that has been removed from the config allows nothing."""
        if self.profile_name is None:
            return _ALL_TOOLS if self.is_guest else None
        return config.profiles.get(self.profile_name, _NOTHING)

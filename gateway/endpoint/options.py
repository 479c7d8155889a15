"""What `serve` may set over the config, and who is being served."""

from dataclasses import dataclass

from gateway.context import OWNER
from gateway.settings.config import Config
from gateway.settings.models import Profile

_NOTHING = Profile(allow=[])


@dataclass(frozen=True)
class Overrides:
    expose: str | None = None
    reply_within: float | None = None


@dataclass(frozen=True)
class Holder:
    """Whoever presented a token, or started the gateway."""

    identity: str = OWNER
    profile_name: str | None = None

    def profile(self, config: Config) -> Profile | None:
        """A profile that has been removed from the config allows nothing."""
        return None if self.profile_name is None else config.profiles.get(self.profile_name, _NOTHING)

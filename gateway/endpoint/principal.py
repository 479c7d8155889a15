"""Who is being served, and so with which rights."""

from dataclasses import dataclass

from gateway.context import OWNER
from gateway.errors import UnknownName
from gateway.settings.config import Config
from gateway.settings.models import Profile

_NOTHING = Profile(allow=[])
_ALL_TOOLS = Profile()


@dataclass(frozen=True)
class Principal:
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


def owner(config: Config, profile: str | None) -> Principal:
    """The user who started the gateway or the relay, held to the profile that `--profile` names."""
    if profile is not None and profile not in config.profiles:
        raise UnknownName("profile", profile, config.profiles, f"Add it under 'profiles' in {config.source.path}.")
    return Principal(profile_name=profile)

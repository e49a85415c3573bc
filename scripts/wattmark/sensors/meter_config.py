"""A system's `meter`: its keys, and the sensor that they describe."""

import re
import shlex
from functools import partial
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from wattmark.options import OneOrMore, Pattern, Positive, Section, Text
from wattmark.records.credentials import METER_PASSWORD
from wattmark.sensors.base import SensorInfo
from wattmark.sensors.meter_command import MeterCommand
from wattmark.sensors.polled import PolledMeter
from wattmark.sensors.redfish import Redfish

HOST = "{host}"
_KEYS = {"redfish": ("user", "password_env", "verify"), "command": ("pattern",)}
VOCABULARY = tuple(_KEYS)
# These reach the controller of the node that asks: a link-local address, and IPMI with no remote host.
_OWN_CONTROLLER = re.compile(r"169\.254\.|127\.|localhost$|fe80:")
_IN_BAND_IPMI = re.compile(
    r"(sudo +(-\S+ +)*)?(\S*/)?ipmi(tool|-dcmi|-sensors)(?!.*\s(-[Hh]|--host))\s", re.S
)


# These messages never quote the value, which may hold a password.
def _address(url: str) -> str:
    if "@" in url:
        raise ValueError(
            f"it holds an account. Give the name as `user`, and the password in {METER_PASSWORD}"
        )
    try:
        parts = urlsplit(url := url.strip())
        is_sound = parts.scheme in ("https", "http") and parts.hostname and parts.port != 0 and " " not in url
    except ValueError:
        is_sound = False
    if not is_sound:
        raise ValueError("it is no web address. Write it as https://bmc-name/redfish/v1/Chassis/1/Power")
    return url


def _password_variable(name: str) -> str:
    if not re.fullmatch(rf"{METER_PASSWORD}\w*", name, re.ASCII):
        raise ValueError(
            f"name a variable that starts with {METER_PASSWORD}, since only those are kept from workers"
        )
    return name


def _has_one_group(pattern: str) -> str:
    if re.compile(pattern).groups != 1:
        raise ValueError(r"it needs one group, in brackets, round the watts, as in 'Power: ([\d.]+) W'")
    return pattern


class Meter(Section):
    redfish: Annotated[Text, AfterValidator(_address)] | None = None
    """The address of the node's controller, or of its chassis's power. `{host}` is the node's short name."""
    user: Text | None = None
    """The Redfish account."""
    password_env: Annotated[str, AfterValidator(_password_variable)] = METER_PASSWORD
    """The variable that holds the password. For a second one, add a suffix such as `_DELL`."""
    verify: Annotated[bool | Text, Field(union_mode="left_to_right")] = True
    """The file of the certificate to trust, or `false` to trust any."""
    command: Text | None = None
    """A shell command that prints the node's watts once. `{host}` is the node's short name."""
    pattern: OneOrMore[Annotated[Pattern, AfterValidator(_has_one_group)]] = []
    """A regular expression that matches once, with a group round the watts. The numbers of a list of patterns
    are added up. When absent: ipmitool's reading, or the only number in watts."""
    period_s: Annotated[Positive, Field(ge=0.05, le=600)] = 1
    """How often the meter has a new reading, and so how often it is asked."""

    @model_validator(mode="after")
    def _one_source(self) -> "Meter":
        if self.redfish and self.command:
            raise ValueError("it has both `redfish` and `command`. Keep one")
        for source, keys in _KEYS.items():
            for key in keys if not getattr(self, source) else ():
                if getattr(self, key) != Meter.model_fields[key].default:
                    raise ValueError(f"`{key}` goes with `{source}`. Add that, or remove `{key}`")
        if self.period_s != 1 and not (self.redfish or self.command):
            raise ValueError("`period_s` goes with `redfish` or `command`. Add one of them")
        return self

    @property
    def remedy_for_several_nodes(self) -> str | None:
        """None if each node reads a meter of its own. Otherwise all might read the same one."""
        if self.redfish and HOST not in self.redfish:
            if not _OWN_CONTROLLER.match(urlsplit(self.redfish).hostname or ""):
                return "Put {host} in the address, as in 'https://{host}-bmc'"
        elif self.command and HOST not in self.command and not _IN_BAND_IPMI.match(self.command):
            return (
                "Put {host} in the command, as in 'pdu-read --outlet {host}'. "
                "If the command already reads the node that it runs on, put NODE={host} in front of it"
            )
        return None

    def sensors(self, host: str) -> list[PolledMeter]:
        """One, or for `meter: none` no sensor."""
        info = partial(SensorInfo, kind="node", update_period_s=self.period_s, is_configured=True)
        name = host.partition(".")[0]
        if self.redfish:
            url = self.redfish.replace(HOST, name)
            connect = partial(Redfish, url, self.user, self.password_env, self.verify)
            return [PolledMeter(info("redfish", title="the Redfish meter"), connect)]
        if self.command:
            run = partial(MeterCommand, self.command.replace(HOST, shlex.quote(name)), self.pattern)
            return [PolledMeter(info("command", title="the `meter` command"), run)]
        return []


def _none_is_empty(value: Any) -> Any:
    if value is False or (isinstance(value, str) and value.lower() in ("none", "off")):
        return {}
    if isinstance(value, str | list):
        raise ValueError("it should be a section with `redfish` or `command`, or the word none")
    return value


MeterKey = Annotated[Meter, BeforeValidator(_none_is_empty, Meter | Literal["none", False])]

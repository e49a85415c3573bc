"""A node's power from its controller (BMC), over Redfish."""

import base64
import http.client
import json
import os
import re
import ssl
from typing import Any
from urllib.parse import urlsplit

from wattmark import paths
from wattmark.sensors.polled import ANSWER_TIMEOUT_S, NO_ANSWER, Connection, MeterError

CHASSIS = "/redfish/v1/Chassis"
MOST_REPLY_BYTES = 1 << 20
MOST_LINKS = 2  # from the list of chassis to one of them, and from there to its power
_OF_A_PART = re.compile(r"CPU|GPU|Memory|Accelerator|Processor|Fan|Storage")


class NoReadingError(MeterError):
    """The controller has no such page, or the page has no power."""


def watts_in(page: dict[str, Any]) -> float:
    """Of a chassis's `Power`, its `EnvironmentMetrics`, or one of its `Sensors`."""
    if re.search(r"/(Processors|Memory|PowerSupplies)/", str(page.get("@odata.id"))):
        raise MeterError("its Redfish page is that of one part of the node. Give the chassis's")
    # The entries for the CPUs and the memory are parts of the chassis's, so nothing is added up.
    controls = page.get("PowerControl") or []
    whole = [each for each in controls if not _OF_A_PART.search(each.get("PhysicalContext") or "")]
    sensor = page if page.get("ReadingUnits") == "W" else page.get("PowerWatts") or {}
    watts = whole[0].get("PowerConsumedWatts") if whole else sensor.get("Reading")
    if isinstance(watts, bool) or not isinstance(watts, int | float):
        raise NoReadingError("its Redfish page has no reading in `PowerConsumedWatts` or `PowerWatts`")
    return float(watts)


def _links(page: dict[str, Any]) -> list[str]:
    """Where to look next, from a page that only leads to the power."""
    members = [str(member["@odata.id"]) for member in page.get("Members") or []]
    if len(members) > 1:
        raise MeterError(
            "its controller lists several chassis, and only you can say which is the node. Give its address",
            ", ".join(members),
        )
    return members or [str(page[key]["@odata.id"]) for key in ("Power", "EnvironmentMetrics") if key in page]


class Redfish(Connection):
    """By http.client, which uses no proxy and follows no redirect: the password goes to this host alone."""

    def __init__(self, url: str, user: str | None, password_env: str, verify: bool | str) -> None:
        self._url, self._user, self._password_env, self._verify = urlsplit(url), user, password_env, verify
        is_root = self._url.path.rstrip("/") in ("", "/redfish", "/redfish/v1")
        self._path = CHASSIS if is_root else self._url.path
        self._connection: http.client.HTTPConnection | None = None

    def read_w(self) -> float:
        return self._watts_below(self._path, MOST_LINKS)

    def _watts_below(self, path: str, links_left: int) -> float:
        page = self._get(path)
        if not (links_left and (links := _links(page))):
            watts = watts_in(page)
            self._path = path
            return watts
        try:
            return self._watts_below(links[0], links_left - 1)
        except NoReadingError:
            if len(links) == 1:
                raise
            return self._watts_below(links[1], links_left - 1)

    def _headers(self) -> dict[str, str]:
        headers = {"Accept": "application/json"}
        if self._user:
            if not (password := os.environ.get(self._password_env)):
                raise MeterError(f"{self._password_env} is not set. Export the password in it", is_final=True)
            account = base64.b64encode(os.fsencode(f"{self._user}:{password}")).decode()
            headers["Authorization"] = f"Basic {account}"
        return headers

    def _connect(self) -> http.client.HTTPConnection:
        if self._url.scheme == "http":
            return http.client.HTTPConnection(self._url.netloc, timeout=ANSWER_TIMEOUT_S)
        authority = paths.from_user(self._verify) if isinstance(self._verify, str) else None
        try:
            context = ssl.create_default_context(cafile=authority)
        except OSError as error:
            raise MeterError("the file that `verify` names is no PEM certificate", str(error)) from None
        if self._verify is False:
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        return http.client.HTTPSConnection(self._url.netloc, timeout=ANSWER_TIMEOUT_S, context=context)

    def _exchange(self, path: str) -> tuple[int, bytes]:
        headers = self._headers()
        connection, self._connection = self._connection or self._connect(), None
        try:
            connection.request("GET", path, headers=headers)
            reply = connection.getresponse()
            body = reply.read(MOST_REPLY_BYTES)
            # A handshake takes a controller long, so a sound connection is kept for the next reading.
            self._connection = connection if reply.isclosed() else None
            return reply.status, body
        except ssl.SSLCertVerificationError as error:
            reason = "its TLS certificate is not trusted. Give the certificate's file as `verify`"
            raise MeterError(reason, error.verify_message, is_final=True) from None
        except TimeoutError:
            raise MeterError(NO_ANSWER) from None
        except (OSError, http.client.HTTPException) as error:
            raise MeterError(f"it cannot be reached ({type(error).__name__})", str(error)) from None
        finally:
            if self._connection is None:
                connection.close()

    def _get(self, path: str) -> dict[str, Any]:
        status, body = self._exchange(path)
        if status in (401, 403):  # a controller locks an account after a few wrong passwords
            reason = f"it refuses the account (HTTP {status}). Check `user` and {self._password_env}"
            raise MeterError(reason, is_final=True)
        if status != 200:
            raise NoReadingError(f"it answers with HTTP {status}. Check the address in `redfish`", path)
        try:
            page = json.loads(body)
        except ValueError:
            page = None
        if not isinstance(page, dict):
            raise MeterError("its answer is no Redfish page. Check the address in `redfish`", path)
        return page

"""Invented meters: sysfs trees, and a Redfish controller on loopback."""

import base64
import contextlib
import json
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from support import sysfs
from support.folder import wait_for
from wattmark.sensors.meter_config import Meter

PASSWORD = "plain-sunshine"
POWER = "/redfish/v1/Chassis/1/Power"


def cray(time_s=0, node_w=640, cpu_w=90, memory_w=40):
    """As the counters stand after so long at these powers."""
    files = {"freshness": round(10 * time_s), "raw_scan_hz": 10}
    for prefix, watts in {"": node_w, "cpu_": cpu_w, "memory_": memory_w}.items():
        files[f"{prefix}power"] = f"{watts} W {round(1e6 * time_s)} us"
        files[f"{prefix}energy"] = f"{5000 + round(watts * time_s)} J {round(1e6 * time_s)} us"
    return sysfs.write(sysfs.root() / "cray/pm_counters", **files)


def acpi(index, watts, below="", **files):
    folder = sysfs.root() / f"class/hwmon/hwmon{index}" / below
    return sysfs.write(folder, name="power_meter", power1_average=watts * 10**6, **files)


def first_answer(sensor):
    """Its watts, or why there are none."""
    with sensor.polling():
        wait_for(lambda: sensor.failure or sensor.read(True).power_w, 10)
        reading = sensor.read(True)
    return reading.power_w or reading.error


def ask(**keys):
    return first_answer(*Meter(**keys).sensors("node7.cluster.example"))


@contextlib.contextmanager
def controller(pages, certificate=None):
    """Gives its address, and the list of the paths that were asked for. A page may be a function."""
    asked, account = [], "Basic " + base64.b64encode(f"monitor:{PASSWORD}".encode()).decode()

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_GET(self):
            asked.append(self.path)
            page = pages.get(self.path, 404) if self.headers["Authorization"] == account else 401
            page = page() if callable(page) else page
            body = (page if isinstance(page, str) else json.dumps(page)).encode()
            self.send_response(page if isinstance(page, int) else 200)
            self.send_header("Location", POWER)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate, certificate.with_suffix(".key"))
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"{'https' if certificate else 'http'}://127.0.0.1:{server.server_port}", asked
        finally:
            server.shutdown()

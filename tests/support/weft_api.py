"""A client of weftd's API that shares no code with it."""
import http.client
import json
import re
import socket
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from testbed import Manager, Testbed

TOKEN = "0123456789abcdef-change"
READ_TOKEN = "0123456789abcdef-read"
# The command that follows has a network of its own, with only a loopback device. It keeps its process number.
OWN_NETWORK = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "-"]


def secret(path: Path, text: str) -> Path:
    path.touch(0o600)
    path.write_text(text + "\n")
    return path


class Api:
    """`place` is the path of a control socket, or a port on loopback."""

    def __init__(self, place: Path | int, headers: Mapping[str, str] | None = None):
        self.place, self.headers = place, dict(headers or {})

    @staticmethod
    def local(sim: Testbed) -> "Api":
        return Api(Path(sim.environment["WEFT_SOCKET"]))

    @staticmethod
    def tcp(manager: Manager, token: str = "") -> "Api":
        manager.wait_for("serving the API")
        port = re.findall(r"serving the API at \S+:(\d+)", manager.log())[-1]
        return Api(int(port), {"Authorization": f"Bearer {token}"} if token else None)

    def connect(self) -> socket.socket:
        if isinstance(self.place, int):
            return socket.create_connection(("127.0.0.1", self.place), 60)
        connection = socket.socket(socket.AF_UNIX)
        connection.connect(str(self.place))
        connection.settimeout(60)
        return connection

    def open(self, method: str, path: str, body: Any = None, **headers: str) -> http.client.HTTPResponse:
        connection = http.client.HTTPConnection("127.0.0.1")
        connection.sock = self.connect()
        data = body if body is None or isinstance(body, bytes) else json.dumps(body)
        connection.request(method, path, data, self.headers | {"Connection": "close"} | headers)
        return connection.getresponse()

    def status(self, method: str, path: str, body: Any = None, **headers: str) -> int:
        with self.open(method, path, body, **headers) as response:
            return response.status

    def text(self, path: str, method: str = "GET", body: Any = None) -> str:
        with self.open(method, path, body) as response:
            text = response.read().decode()
            assert response.status == 200, text
            return text

    def json(self, path: str, method: str = "GET", body: Any = None) -> Any:
        return json.loads(self.text(path, method, body))

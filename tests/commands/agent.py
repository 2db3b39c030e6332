"""Starts an agent and sends it a saved request, as the playground would. Needs only Python's standard library.

    python3 tests/commands/agent.py request.json --device cuda --against cpu

Prints the report, and exits with the run's status.
"""

from __future__ import annotations

import argparse
import http.client
import json
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

DEFAULT_TKRUN = Path(os.environ.get("TILEKERN_BIN", Path(__file__).resolve().parents[2] / "build/bin")) / "tkrun"


class AgentDidNotStart(Exception):
    pass


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def json(self) -> dict[str, Any]:
        document: dict[str, Any] = json.loads(self.body)
        return document


@dataclass
class Agent:
    process: subprocess.Popen[str]
    port: int
    token: str

    def begin(self, method: str, path: str, body: bytes = b"", **changes: str | None) -> http.client.HTTPConnection:
        """Sends the headers of the agent's own page, with `changes`; None leaves a header out."""
        host = f"127.0.0.1:{self.port}"
        headers = {
            "Host": host,
            "Origin": f"http://{host}",
            "Authorization": f"Bearer {self.token}",
            "Content-Type": "application/json",
            "Content-Length": str(len(body)),
            **changes,
        }
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)
        connection.putrequest(method, path, skip_host=True)
        for name, value in headers.items():
            if value is not None:
                connection.putheader(name, value)
        connection.endheaders(body)
        return connection

    def send(self, method: str, path: str, body: bytes = b"", **changes: str | None) -> Reply:
        with closing(self.begin(method, path, body, **changes)) as connection:
            response = connection.getresponse()
            return Reply(response.status, response.headers, response.read())

    def run(self, request: dict[str, Any], **changes: str | None) -> Reply:
        return self.send("POST", "/api/v1/run", json.dumps(request).encode(), **changes)


@contextmanager
def serve(*options: str, tkrun: Path = DEFAULT_TKRUN, environment: dict[str, str] | None = None) -> Iterator[Agent]:
    """An agent that lasts as long as the block."""
    pipe = subprocess.PIPE
    with subprocess.Popen([tkrun, "serve", *options], env=environment, stdout=pipe, stderr=pipe, text=True) as process:
        try:
            assert process.stdout and process.stderr
            address = re.search(r"http://127\.0\.0\.1:(\d+)/#token=(\w+)", process.stdout.readline())
            if address is None:
                raise AgentDidNotStart(process.stderr.read())
            yield Agent(process, int(address[1]), address[2])
        finally:
            process.terminate()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("request", type=Path, help="the body of a request to /api/v1/run")
    parser.add_argument("--device", help="replaces the request's device")
    parser.add_argument("--against", help="replaces the device to compare with")
    parser.add_argument("--tkrun", type=Path, default=DEFAULT_TKRUN)
    parser.add_argument("--json", action="store_true", help="print the whole response")
    options = parser.parse_args()

    request = json.loads(options.request.read_text())
    request.update({key: getattr(options, key) for key in ("device", "against") if getattr(options, key)})
    with serve("--port", "0", tkrun=options.tkrun) as agent:
        response = agent.run(request).json
    if options.json:
        print(json.dumps(response, indent=1))
    elif "run" in response:
        print(response["run"]["text"], end="")
    else:
        print(response["error"]["rendered"] if "error" in response else response["verdict"]["reason"], file=sys.stderr)
    return int(response["status"])


if __name__ == "__main__":
    sys.exit(main())

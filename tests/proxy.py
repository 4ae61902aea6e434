"""An HTTP proxy that stands before a test's S3 server and misbehaves on request."""

import http.client
import socket
import struct
import threading
from collections.abc import Callable
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

REFUSALS = {
    "500": (500, "InternalError", "We encountered an internal error"),
    "throttle": (503, "SlowDown", "Please reduce your request rate"),
    "full": (507, "XMinioStorageFull", "Storage backend has reached its minimum free drive threshold"),
}


@dataclass(eq=False)
class Fault:
    """What to do to the next `count` requests whose `METHOD path` holds all the words of `when`.

    `kind` is one of REFUSALS, or: reset; cut (half the reply); lose_reply (after the store has acted); none.
    """

    kind: str
    when: str = ""
    count: float = 1
    then: Callable[[], object] | None = None  # called before the client hears anything
    hit: threading.Event = field(default_factory=threading.Event)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def relay(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        fault = self.server.fault_for(f"{self.command} {self.path}")
        kind = fault.kind if fault else "none"
        if kind in REFUSALS:
            status, code, message = REFUSALS[kind]
            reply = f"<Error><Code>{code}</Code><Message>{message}</Message></Error>".encode()
            headers = [("Content-Length", str(len(reply)))]
        elif kind != "reset":
            status, headers, reply = self.forward(body)
        if fault:
            if fault.then:
                fault.then()
            fault.hit.set()
        if kind not in ("reset", "lose_reply"):
            self.send_response_only(status)
            for name, value in headers:
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(b"" if self.command == "HEAD" else reply[: len(reply) // 2] if kind == "cut" else reply)
        if kind in ("reset", "lose_reply", "cut"):
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self.close_connection = True

    def forward(self, body):
        store = http.client.HTTPConnection("127.0.0.1", self.server.store_port, timeout=60)
        try:
            store.request(self.command, self.path, body, {k: v for k, v in self.headers.items() if k != "Expect"})
            response = store.getresponse()
            reply = response.read()
        finally:
            store.close()
        headers = [(k, v) for k, v in response.getheaders() if k.lower() not in ("transfer-encoding", "connection")]
        if response.getheader("Content-Length") is None:
            headers.append(("Content-Length", str(len(reply))))
        return response.status, headers, reply

    do_GET = do_PUT = do_POST = do_HEAD = do_DELETE = relay

    def log_message(self, *arguments):
        pass


class Proxy(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, store_port):
        super().__init__(("127.0.0.1", 0), Handler)
        self.store_port, self.port = store_port, self.server_address[1]
        self.faults, self.requests, self.lock = [], [], threading.Lock()

    def arm(self, *arguments, **options):
        self.faults.append(fault := Fault(*arguments, **options))
        return fault

    def disarm(self, fault):
        with self.lock, suppress(ValueError):
            self.faults.remove(fault)

    def fault_for(self, request):
        with self.lock:
            self.requests.append(request)
            for fault in self.faults:
                if fault.count > 0 and all(word in request for word in fault.when.split()):
                    fault.count -= 1
                    return fault
        return None

    def handle_error(self, request, client_address):
        pass  # clients get killed in the middle of requests


@contextmanager
def faulty_proxy(store_port):
    with Proxy(store_port) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        try:
            yield proxy
        finally:
            proxy.shutdown()

"""A receiver on loopback, for webhooks and for Apprise's json://."""

import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from standardwebhooks.webhooks import Webhook, WebhookVerificationError

SECRET = "whsec_bWFkZSB1cCBmb3IgdGhlIHRlc3RzIGFsb25l"
HIDDEN = "hush-hush"


class Post(NamedTuple):
    headers: dict
    body: bytes
    status: int
    at: float
    event: dict | None


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        headers, body, event = dict(self.headers), self.rfile.read(int(self.headers["content-length"])), None
        with suppress(WebhookVerificationError):
            event = Webhook(SECRET).verify(body, headers)
        self.server.posts.append(post := Post(headers, body, self.server.status, time.perf_counter(), event))
        self.server.awake.wait()
        self.send_response(post.status)
        self.send_header("location", "/elsewhere")
        self.end_headers()

    def log_message(self, *_):
        pass


class Receiver(ThreadingHTTPServer):
    """It replies with its `status`, once it is `awake`."""

    request_queue_size = 64

    def __init__(self, listening=True):
        super().__init__(("127.0.0.1", 0), _Handler, bind_and_activate=False)
        self.server_bind()
        self.posts, self.status, self.awake = [], 200, threading.Event()
        self.awake.set()
        self.url = f"http://user:{HIDDEN}@127.0.0.1:{self.server_port}/{HIDDEN}"
        self.for_apprise = self.url.replace("http", "json", 1)
        self._thread = threading.Thread(target=self.serve_forever, args=[0.02])
        if listening:
            self.listen()

    def listen(self):
        self.server_activate()
        self._thread.start()

    def events(self):
        """Those that it accepted, each with its id. One whose signature was bad is missing."""
        return [(post.headers["webhook-id"], post.event) for post in self.posts if post.event and post.status == 200]

    def __exit__(self, *_):
        self.awake.set()
        if self._thread.is_alive():
            self.shutdown()
        self.server_close()

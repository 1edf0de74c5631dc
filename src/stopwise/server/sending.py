"""Sending the outbox's messages to webhooks and to people. An address is a secret, so no text here quotes one."""

import asyncio
import json
import logging
import re
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import apprise
import requests
from standardwebhooks.webhooks import Webhook

from stopwise.errors import DesignError
from stopwise.server.config import Config
from stopwise.server.sessions import views, visits
from stopwise.server.storage import outbox
from stopwise.server.storage.records import Message
from stopwise.server.storage.store import Store

_PATIENCE_SECONDS = 10
_SECRET = r"whsec_([A-Za-z0-9+/]{4}){8,}([A-Za-z0-9+/]{2,3}=*)?"

for _library in ("apprise", "urllib3"):  # Their warnings quote addresses.
    logging.getLogger(_library).propagate = False


def check_receivers(config: Config) -> None:
    for name, url in config.receivers.items():
        if name.startswith("notify"):
            if not apprise.Apprise().add(url):
                raise DesignError(f"The address of {name} is none of Apprise's, such as mailtos://USER:PASSWORD@HOST.")
        elif not re.fullmatch(r"https?://[\w\[]\S*", url):
            raise DesignError(f"The address of {name} must start with https:// or http://.")
        elif not re.fullmatch(_SECRET, config.webhook_secret):
            raise DesignError("Set STOPWISE_WEBHOOK_SECRET to whsec_ and the output of: openssl rand -base64 32")


class Sender:
    """One for each receiver, with threads of its own, so that a slow one holds up no answer and no other receiver."""

    def __init__(self, store: Store, config: Config, receiver: str) -> None:
        self._store, self._config, self._receiver, self._url = store, config, receiver, config.receivers[receiver]
        self._threads = ThreadPoolExecutor(outbox.AT_ONCE + 1)
        self._http = requests.Session()  # It keeps connections open, since a new one over HTTPS is costly.

    async def send_due(self) -> None:
        while await asyncio.wrap_future(self._threads.submit(self._send_some)):
            pass

    def _send_some(self) -> bool:
        """Whether to go on at once. A receiver that is down gets a pause, however much waits for it."""
        due = outbox.claim(self._store.engine, self._receiver)
        if failures := list(self._threads.map(self._try, due)):
            outbox.settle(self._store.engine, list(zip(due, failures, strict=True)))
        return len(due) == outbox.AT_ONCE and not all(failures)

    def _try(self, message: Message) -> str | None:
        """Why it failed, if it did."""
        try:
            failure = self._notify(message) if self._receiver.startswith("notify") else self._post(message)
        except Exception as error:
            failure = type(error).__name__
        if failure:
            logging.getLogger("stopwise.server").warning("Sending to %s failed: %s", self._receiver, failure)
        return failure

    def _post(self, message: Message) -> str | None:
        data = message.data or {}
        if not data and (record := message.session_id and self._store.record(message.session_id)):
            data = views.result_row(*visits.reported(self._store, [record]))
        body = json.dumps({"type": message.type, "timestamp": views.moment(message.at), "data": data})
        now = datetime.now(UTC)
        headers = {
            "content-type": "application/json",
            "webhook-id": message.id,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": Webhook(self._config.webhook_secret).sign(message.id, now, body),
        }
        # A redirect would lead to an address that nobody named.
        reply = self._http.post(self._url, body, headers=headers, timeout=_PATIENCE_SECONDS, allow_redirects=False)
        return None if reply.status_code < 300 else f"Status {reply.status_code}"

    def _notify(self, message: Message) -> str | None:
        title, link = "Stopwise: a trial message", f"{self._config.address}/operator"
        if alert := message.data:
            title = f"Stopwise: an alert in {alert['test']}"
            link += "" if alert["fhir"] else f"#{message.session_id}"
        sent = apprise.Apprise(self._url).notify(f"Open {link}", title, "warning", "text")
        return None if sent else "Not reached, or refused"

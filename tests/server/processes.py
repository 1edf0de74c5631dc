"""A real `stopwise serve` on loopback."""

import os
import signal
import subprocess
import sys
import time

import httpx

from tests.server.postgres import free_port
from tests.server.receivers import SECRET

KEY = "the-operators-key-for-tests"
OPERATOR = {"Authorization": f"Bearer {KEY}"}


class Server:
    def __init__(self, *arguments, log=None, key=KEY):
        self.port, self.log, self.key = free_port(), log, key
        self.url, self.arguments = f"http://127.0.0.1:{self.port}", [str(argument) for argument in arguments]

    def command(self):
        return [sys.executable, "-m", "stopwise", "serve", *self.arguments, "--port", str(self.port)]

    def start(self):
        output = self.log.open("ab") if self.log else subprocess.DEVNULL
        environment = os.environ | {
            "STOPWISE_API_KEY": self.key,
            "STOPWISE_WEBHOOK_SECRET": SECRET,
            "STOPWISE_NOTIFY": "",
            "STOPWISE_WEBHOOK": "",
        }
        self.process = subprocess.Popen(
            self.command(), env=environment, stdout=output, stderr=output, start_new_session=True
        )
        if self.log:
            output.close()
        with httpx.Client(trust_env=False) as client:
            for _ in range(2400):
                assert self.process.poll() is None, "the server ended"
                try:
                    client.get(f"{self.url}/health")
                    return self
                except httpx.TransportError:
                    time.sleep(0.05)
        raise TimeoutError("the server did not start")

    def kill(self):
        os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.process.terminate()
        self.process.wait(30)

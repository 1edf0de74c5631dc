"""A throwaway nginx on loopback, with the configuration that the manual prints."""

import re
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager, suppress

from tests.helpers import ROOT, unavailable

PREFIX = "/cat"
_TEMPORARY = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")


@contextmanager
def running_nginx(folder, port, server_port):
    program = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")
    if not program:
        unavailable("needs nginx")
    page = (ROOT / "docs/recipes/deployment.md").read_text()
    (location,) = re.findall(r"^```nginx\n(.*?)^```$", page, re.M | re.S)
    assert "127.0.0.1:8000" in location
    location = location.replace("127.0.0.1:8000", f"127.0.0.1:{server_port}")
    paths = "".join(f"{kind}_temp_path {kind};\n" for kind in _TEMPORARY)
    (folder / "nginx.conf").write_text(
        "daemon off; master_process off; pid nginx.pid; error_log stderr; events {}\n"
        f"http {{\n{paths}access_log off;\nserver {{\nlisten 127.0.0.1:{port};\n{location}"
        "location / { return 404; }\n}\n}\n"
    )
    with subprocess.Popen([program, "-p", folder, "-c", "nginx.conf"]) as process:
        try:
            while True:
                assert process.poll() is None, "nginx ended"
                with suppress(ConnectionRefusedError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.02)
            yield
        finally:
            process.kill()

import subprocess
import sys

ON_WINDOWS = """
import re, sys
from stopwise.files.tables import isolation

sys.platform = "win32"
isolation._limit(10**9, 0.05)
re.match("(a+)+b", "a" * 100)  # It never ends, and never lets another Python thread run.
"""


def test_a_parser_that_never_ends_is_stopped_without_the_limits_that_windows_lacks():
    done = subprocess.run([sys.executable, "-c", ON_WINDOWS], capture_output=True, text=True, timeout=60)
    assert done.returncode == 1 and done.stderr.startswith("Timeout")

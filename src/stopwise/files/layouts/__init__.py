"""The layouts of other programs' parameter files. A file in none of them is read by its headings."""

from stopwise.files.layouts import bilog, flexmirt, parscale, testdesign, wingen, winsteps
from stopwise.files.layouts.base import Layout

LAYOUTS: list[Layout] = [testdesign.read, winsteps.read, parscale.read, bilog.read, flexmirt.read, wingen.read]

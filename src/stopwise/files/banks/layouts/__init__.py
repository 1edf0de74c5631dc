"""The layouts of other programs' parameter files. A file in none of them is read by its headings."""

from stopwise.files.banks.layouts import (
    bilog,
    concerto,
    conquest,
    flexmirt,
    mirt,
    parscale,
    tam,
    testdesign,
    timss,
    wingen,
    winsteps,
)
from stopwise.files.banks.layouts.base import Layout

LAYOUTS: list[Layout] = [
    winsteps.read,
    testdesign.read,
    parscale.read,
    bilog.read,
    conquest.read,
    flexmirt.read,
    wingen.read,
    tam.read,
    mirt.read,
    timss.read,
    concerto.read,
]

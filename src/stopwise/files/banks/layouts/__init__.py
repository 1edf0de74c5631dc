"""The layouts of other programs' parameter files. A file in none of them is read by its headings."""

from stopwise.files.banks.headings import TEXT_ROLES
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
from stopwise.files.banks.layouts.base import Found
from stopwise.files.banks.layouts.headed import Columns
from stopwise.files.options import BankOptions
from stopwise.files.tables.sheets import Sheet


def in_layout(sheet: Sheet, options: BankOptions) -> Found | None:
    """Each layout's reader returns None for a sheet that is not its own."""
    for read in (winsteps.read, parscale.read, bilog.read, conquest.read, flexmirt.read, wingen.read):
        if found := read(sheet, options):
            return found
    if any(role not in TEXT_ROLES and heading for role, heading in options.columns.items()):
        return None  # The user has said where the parameters are.
    for layout in (testdesign, tam, mirt, timss, concerto):
        if (columns := Columns.headed(sheet, options, layout.HEADINGS)) and (found := layout.read(columns)):
            return found
    return None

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

_LINE_BY_LINE = [
    winsteps.read,
    parscale.read,
    bilog.read,
    conquest.read,
    flexmirt.read,
    wingen.read,
]
# For the layouts that have a header: a pattern for each heading that it must hold.
_HEADED = {
    ("model", r"par[\W_]*1"): testdesign.read,
    (r"(AXsi_?|tau).Cat1",): tam.read,
    ("a1", "[bd]1", "[bd]2", "c"): mirt.read,
    (r"Slope\s*\(a[ij]\)", r"Location\s*\(b[ij]\)"): timss.read,
    ("responseScore1", "responseLabel1", "p1"): concerto.read,
}


def in_layout(sheet: Sheet, options: BankOptions) -> Found | None:
    """Each layout's reader returns None for a sheet that is not its own."""
    for read in _LINE_BY_LINE:
        if found := read(sheet, options):
            return found
    if any(role not in TEXT_ROLES and heading for role, heading in options.columns.items()):
        return None  # The user has said where the parameters are.
    for patterns, read_columns in _HEADED.items():
        if (columns := Columns.headed(sheet, options, patterns)) and (found := read_columns(columns)):
            return found
    return None

"""Random banks in each layout, with rows and columns added, renamed and moved, read by following all advice."""

import numpy as np
import polars as pl
import pytest

import stopwise as sw
from stopwise.files.advice import added
from tests.files.banks.layout_writers import WRITERS, Writer, plain

HEADED = ("plain", "testdesign", "tam", "mirt_rsm", "mirt_grsm", "concerto")
LAYOUTS = WRITERS | {
    "plain": Writer(lambda items: pl.DataFrame(plain(items)).write_csv(), ("logistic", "graded", "gpcm"), {})
}
THETAS = [-1.5, 0, 1.5]


def add_row(rows, random):
    rows.insert(random.integers(len(rows) + 1), [random.choice(["Made up for a test", "# checked", ""])])


def move_row(rows, random):
    rows.insert(random.integers(len(rows)), rows.pop(random.integers(len(rows))))


def add_column(rows, random):
    place = random.integers(len(rows[0]) + 1)
    rows[0].insert(place, random.choice(["gamma", "se_b", "seconds", "V9", "infit", "note"]))
    for row in rows[1:]:
        row.insert(place, f"{random.uniform(0.05, 0.3):.3f}")


def rename_column(rows, random):
    rows[0][random.integers(len(rows[0]))] = random.choice(["gamma", "p7", "V9", "seuil"])


def move_column(rows, random):
    old, new = random.integers(len(rows[0]), size=2)
    for row in rows:
        row.insert(new, row.pop(old))


def readings(path, options, depth=3):
    """Each bank that following suggestions leads to, and whether a question came first."""
    try:
        return [(sw.read_bank(path, **options), False)]
    except sw.FileError as error:
        suggestions = error.suggestions
    found = []
    for settings, _ in suggestions if depth else ():
        answered = options | {name: added(options.get(name), value) for name, value in settings.items()}
        banks = readings(path, answered, depth - 1)
        assert banks or depth < 3, f"{settings} was advised, but leads to no bank"
        found += [(bank, True) for bank, _ in banks]
    return found


def curves(bank):
    """Each item's probabilities, in an order that does not depend on ids or rows."""
    by_item = bank.probabilities(THETAS).transpose(1, 0, 2).reshape(len(bank), -1)
    return by_item[np.argsort(by_item[:, 0])]


@pytest.mark.parametrize("name", LAYOUTS)
def test_no_other_values_and_no_fewer_items_without_being_told(name, tmp_path):
    writer, path = LAYOUTS[name], tmp_path / "bank.txt"
    random = np.random.default_rng(list(name.encode()))
    changes = [add_row, move_row, *([add_column, rename_column, move_column] if name in HEADED else [])]
    for change in changes * 3:
        items = writer.made_up(random)
        expected = curves(sw.read_bank(pl.DataFrame(plain(items))))
        rows = [line.split(",") for line in writer.write(items).splitlines()]
        change(rows, random)
        path.write_text("".join(",".join(row) + "\n" for row in rows))
        for bank, asked in readings(path, writer.options):
            assert len(bank) == len(items) or len(bank) + len(bank.set_aside) >= len(items), path.read_text()
            if len(bank) == len(items) and not asked:
                np.testing.assert_allclose(curves(bank), expected, atol=2e-3, err_msg=path.read_text())

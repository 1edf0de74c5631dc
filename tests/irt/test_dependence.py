"""The column `depends`, as it is written and as people edit it."""

import polars as pl
import pytest

import stopwise as sw
from stopwise.irt.dependence import cells_of, pairs_in


def bank_with(cell, ids=("A", "B", "C")):
    return sw.read_bank(pl.DataFrame({"id": ids, "a": 1.5, "b": 0.5, "D": 1.0, "Depends": [cell, None, None]}))


@pytest.mark.parametrize(
    "cell", ["B=0.3 C=-0.1", " B = .3; C = -.10 ", "B=0,3 C=-0,1", "B=+0.3,C=-0.1", "B=0.3 gone=0.2 C=-0.1 A=1"]
)
def test_a_cell_gives_each_pair_both_ways(cell):
    assert pairs_in(bank_with(cell)).rows() == [("A", "B", 0.3), ("A", "C", -0.1), ("B", "A", 0.3), ("C", "A", -0.1)]


@pytest.mark.parametrize("cell", ["B", "B=high", "B=0.3 C", "B=30 C=0.1"])
def test_anything_else_is_refused_by_item(cell):
    with pytest.raises(sw.BankError, match="item A: depends must list"):
        sw.Design(bank_with(cell))
    assert sw.Design(bank_with(cell), spread="no").max_items == 3


@pytest.mark.parametrize("ids", [("Item 1", "Item 2", "Item 3"), ("1", "2", "3"), ("a;b", "=1+1", "x=y, z")])
def test_any_ids_come_back(ids):
    pairs = pl.DataFrame({"id": ids[0], "other": ids[1:], "correlation": [0.304, -0.1]})
    cell = cells_of(pairs).filter(id=ids[0])["depends"].item()
    found = pairs_in(bank_with(cell, ids)).filter(id=ids[0])
    assert dict(found.select("other", "correlation").rows()) == {ids[1]: 0.3, ids[2]: -0.1}


def test_a_cell_lists_the_twenty_strongest_partners():
    pairs = pl.DataFrame(
        {"id": "A", "other": [f"Q{k}" for k in range(50)], "correlation": [-k / 100 for k in range(50)]}
    )
    cell = cells_of(pairs).filter(id="A")["depends"].item()
    assert cell == " ".join(f"Q{k}={-k / 100}" for k in range(49, 29, -1))


@pytest.mark.parametrize(("cell", "is_told"), [("X=0.3", True), ("X=0.3 B=0.2", False), (None, False), ("ok", False)])
def test_a_column_that_names_no_item_of_the_bank_is_pointed_out(cell, is_told):
    assert ("renamed" in bank_with(cell).reading) == is_told

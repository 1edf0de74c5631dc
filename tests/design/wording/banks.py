"""Small worded banks, with made-up parameters."""

import io

import polars as pl
from PIL import Image

import stopwise as sw


def picture(kind="PNG", colour="red"):
    file = io.BytesIO()
    Image.new("RGB", (4, 4), colour).save(file, kind)
    return file.getvalue()


def items(**columns):
    """Two items, q1 and q2. One value is for q1, and q2 then keeps its own or is blank."""
    table = {"id": ["q1", "q2"], "D": [1, 1], "a": [1.2, 0.9], "b": [-0.5, 0.5]}
    table |= {"text": ["One?", "Two?"], "options": ["yes|no", "up|down"], "key": ["A", "B"]}
    for name, value in columns.items():
        table[name] = value if isinstance(value, list) else [value, table.get(name, [None, None])[1]]
    return pl.DataFrame(table)


def design_in(folder, table, passages=None, stop="items(2)", **delivery):
    table.write_csv(folder / "bank.csv")
    if passages:
        pl.DataFrame(passages).write_csv(folder / "passages.csv")
    bank = sw.read_bank(folder / "bank.csv", passages=passages and folder / "passages.csv")
    return sw.Design(bank, name="exam", stop=stop, delivery=sw.Delivery(**delivery))

"""Checks finished tests against a TestDesign table by plain counting. It shares nothing with the assembler."""

import csv
import itertools
import re
from collections import Counter
from pathlib import Path


def rows_of(path):
    with Path(path).open(newline="") as file:
        return list(csv.DictReader(file))


def _holds(clause, item):
    name, operator, right = re.fullmatch(r"(\w+) *(%in%|==|>=|<) *(.+)", clause.strip()).groups()
    if operator in ("%in%", "=="):
        return item[name] in [word.strip(' "') for word in right.removeprefix("c(").removesuffix(")").split(",")]
    return float(item[name]) >= float(right) if operator == ">=" else float(item[name]) < float(right)


def broken_constraints(test, constraints, attributes):
    """The ids of the rows that a test's item ids break."""
    pool = {item.get("ID", str(number)): {"ID": str(number), **item} for number, item in enumerate(attributes, start=1)}
    items = [pool[id] for id in test]
    passages = [passage for passage, _ in itertools.groupby(item.get("STID") for item in items)]
    broken = ["an item twice"] * (len(set(test)) < len(test)) + ["a passage in two parts"] * (
        len(set(passages)) < len(passages)
    )
    for row in constraints:
        kind, condition = row["TYPE"], row["CONDITION"]
        low, high = float(row["LB"] or 0), float(row["UB"] or 1e9)

        def meeting(some, condition=condition):
            return sum(all(_holds(clause, item) for clause in condition.split("&") if clause) for item in some)

        if row["ONOFF"] == "OFF":
            continue
        if kind == "Order":
            met = [item[condition] for item in items] == sorted(item[condition] for item in items)
        elif kind == "Sum":
            met = low <= sum(float(item[condition]) for item in items) <= high
        elif kind != "Number":
            count = meeting(items)
            met = (
                count <= 1
                if kind == "Enemy"
                else (count == 0 and kind != "Include") or (kind != "Exclude" and count == meeting(pool.values()))
            )
        elif row["WHAT"] == "Stimulus":
            met = low <= len(passages) <= high
        elif condition == "Per Stimulus":
            met = all(low <= count <= high for count in Counter(item["STID"] for item in items).values())
        elif condition in items[0]:
            met = all(
                low <= sum(item[condition] == value for item in items) <= high
                for value in {each[condition] for each in pool.values()}
            )
        else:
            met = low <= meeting(items) <= high
        broken += [row["CONSTRAINT_ID"]] * (not met)
    return broken

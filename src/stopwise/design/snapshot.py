"""The self-contained form in which a database keeps a design."""

import base64
import json
from dataclasses import asdict
from typing import Any

import numpy as np
import polars as pl

from stopwise.design.design import Design
from stopwise.design.left_out import whole_of
from stopwise.design.toml import DesignFile, Parts, document_of, parts_of, plain
from stopwise.files.banks.options_and_keys import EVERY_BAR
from stopwise.files.banks.wording import settled_attributes, wording_of
from stopwise.irt.bank import Bank
from stopwise.irt.traits import Traits


def snapshot(design: Design, fitted: bool = True) -> str:
    """The design with its bank and blueprint inside, as JSON.

    One that is `fitted` is for serving, so its wording is checked, and its pictures are inside too.
    """
    bank = whole_of(design.bank)
    section = {"file": bank.name, "bars": "separators"}
    frames = {
        "parameters": bank.parameters,
        "attributes": settled_attributes(bank, "text", section["bars"]),
        "passages": bank.passages,
        "constraints": design.planner.constraints,
    }
    tables: dict[str, Any] = {
        name: frame.to_dict(as_series=False) for name, frame in frames.items() if frame is not None
    }
    if traits := bank.structure:
        tables["traits"] = plain(asdict(traits))
    if fitted and (pictures := design.wording.pictures()):
        tables["pictures"] = {name: base64.b64encode(content).decode() for name, content in pictures.items()}
    return json.dumps(
        {"design": document_of(design._parts(fitted)) | {"bank": section}, **tables}, separators=(",", ":")
    )


def from_snapshot(text: str) -> Parts:
    content = json.loads(text)
    document = DesignFile.model_validate(content.pop("design"))
    pictures = content.pop("pictures", {})
    structure = None
    if traits := content.pop("traits", None):
        structure = Traits(tuple(traits["names"]), np.array(traits["directions"]), np.array(traits["covariance"]))
    frames = {
        name: pl.DataFrame(columns).cast({pl.Null: pl.Float64 if name == "parameters" else pl.String})
        for name, columns in content.items()
    }
    bank = Bank(
        frames["parameters"],
        attributes=frames["attributes"],
        passages=frames.get("passages"),
        name=document.bank.file,
        structure=structure,
    )
    # Format 1 may lack the mark. Then every bar separates options.
    bank.wording = wording_of(bank, "text", document.bank.bars or EVERY_BAR)
    bank.pictures = {name: base64.b64decode(encoded) for name, encoded in pictures.items()}
    return parts_of(document, lambda **_: bank, document.test, frames.get("constraints"), stored=True)

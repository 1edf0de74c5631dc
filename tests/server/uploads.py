"""A made-up design as the text of its files, and the body that publishes it."""

import base64

BANK = "id,a,b,D,text,options,key\n" + "".join(f"N{n},1,{n / 4 - 1},1,What?,one|two,B\n" for n in range(8))
HEAD = 'format = 2\nname = "exam"\n'


def design_text(bank='file = "bank.csv"', test="", delivery="", stop="items(4)"):
    return f'{HEAD}[bank]\n{bank}\n[test]\nstop = "{stop}"\n{test}\n[delivery]\n{delivery}\n'


def upload(text=None, files=None, **terms):
    files = {"design.toml": text or design_text(), "bank.csv": BANK} | (files or {})
    encoded = {n: base64.b64encode(c.encode() if isinstance(c, str) else c).decode() for n, c in files.items()}
    return {"files": encoded, **terms}

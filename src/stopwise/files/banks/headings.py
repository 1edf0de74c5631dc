"""What a column holds, judged by its heading, in the many ways that programs and people spell it."""

import re
from collections.abc import Mapping
from functools import lru_cache

from stopwise.errors import BankError, Suggestion, UnsettledError
from stopwise.files.tables.headers import find, reference, squeezed
from stopwise.irt.models import MODELS
from stopwise.spelling import spelled

# The first heading that a file has gives the ids.
ID_HEADINGS = (
    *("id", "itemid", "naepid", "coitem", "itemcode", "item", "itemname", "name", "itemlabel", "label", "code"),
    *("questionid", "variable", "items", "itemnumber", "itemno", "", "x", "unnamed0", "rownames", "entry", "no"),
)
_FILLER = {
    "nu",
    "irt",
    "item",
    "par",
    "param",
    "parm",
    "parameter",
    "est",
    "estimate",
    "value",
    "j",
    "pseudo",
    "tx",
    "co",
}
_SPELLINGS = {
    "a": "a slope slopes alpha alphaj discrimination discrim disc dscrmn apar aparam para",
    "b": "b bj difficulty diff dffclt location loc measure threshold beta delta lambdaj bpar bparam parb",
    "c": "c g guess guessing gussng pseudoguessing chance lower lowerasymptote asymptote cpar cparam parc",
    "upper": "u upper upperasymptote inattention",
    "slip": "slip slipping",
    "d": "d",
    "intercept": "intercept int easiness",
    "D": "scaling scalingconstant scalingfactor scaleconstant",
    "model": "model",
    "categories": "categories ncat ncats cats ncategories numcategories",
    "text": "text wording stem question prompt",
    "options": "options choices",
    "key": "key gabarito answerkey correctanswer",
    "reverse": "reverse reversed reversescored reversekeyed",
    "position": "position posicao",
}
# Numbered columns, and the model that their spelling implies.
_NUMBERED_SPELLINGS = {
    ("b", None): "b threshold thresh thr difficulty diff beta delta",
    ("b", "graded"): "cb betaj extrmt boundary",
    ("b", "gpcm"): "step stepdifficulty deltaj catgr",
    ("t", "gpcm"): "t tau",
    ("a", None): "a alpha slope",
    ("ak", None): "ak",
    ("c", None): "c",
    ("d", None): "d",
    ("intercept", None): "intercept int",
}
_ROLES = {word: role for role, words in _SPELLINGS.items() for word in words.split()}
_NUMBERED = {word: meaning for meaning, words in _NUMBERED_SPELLINGS.items() for word in words.split()}
_MODELS = {
    "logistic": "logistic 1pl 2pl 3pl 4pl 1plm 2plm 3plm 4plm rasch dichotomous drm",
    "graded": "graded gr grm gradedresponse mgrm samejima",
    "gpcm": "gpcm gpc pcm pc rsm partialcredit generalizedpartialcredit ratingscale",
    "nominal": "nominal nrm nr",
}
MODEL_NAMES = {word: model for model, words in _MODELS.items() for word in words.split()}
"""Each model under the names that files give it."""

TEXT_ROLES = ("id", "model", "text", "options", "key", "reverse", "position")
ATTRIBUTE = "attribute:"
"""Before a heading, says that the column is an attribute whatever it is called."""
TRAIT = "trait:"
"""Before a trait's name, heads the items' weights on it."""
CALIBRATED_ON = "calibrated_on"
STANDARD_ERROR = re.compile(r"(a|b\d*|c)_se")
"""The attributes that hold the parameters' standard errors."""

# As in "Slope (aj)" and "Step 1 (dj1)", with a subscript for the item.
_NAME_AND_SYMBOL = re.compile(r"(?P<name>[^()]+)\((?P<letter>[abcd])_?[ij]?[_,]?(?P<number>\d{0,2})\)")


def model_named(name: str) -> str | None:
    return name if name in MODELS else MODEL_NAMES.get(squeezed(name))


def is_parameter(role: str | None) -> bool:
    return role not in (None, *TEXT_ROLES)


def role_of(heading: str) -> str | None:
    return meaning(heading)[0]


def role_named(name: str) -> str | None:
    """The role that a user means by a key of `columns`."""
    return {"id": "id", "D": "D", "d": "upper"}.get(name) or role_of(name)


@lru_cache(maxsize=2**14)
def meaning(heading: str) -> tuple[str | None, str | None]:
    """The role of a column, such as `a` or `b2`, and the model that its spelling implies."""
    if heading.startswith(TRAIT):
        return heading, None
    if parts := _NAME_AND_SYMBOL.fullmatch(heading):
        role, model = _meaning_of_words(parts["name"])
        symbol = parts["letter"] + parts["number"]
        is_step_offset = parts["number"] and role == f"b{parts['number']}" and parts["letter"] == "d"
        if role == symbol or is_step_offset:
            return symbol, model
    return _meaning_of_words(heading)


def _meaning_of_words(heading: str) -> tuple[str | None, str | None]:
    words = re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", heading).lower())
    numbers = {int(word[:4]) for word in words if word.isdecimal()}
    words = [word for word in words if not word.isdecimal() and word not in _FILLER]
    # "Discrimination (a)" says the same thing twice.
    for readings in (["".join(words)], words):
        prefixes = {_NUMBERED.get(word, (None, None))[0] for word in readings}
        if len(numbers) == 1 and len(prefixes) == 1 and None not in prefixes:
            prefix, model = _NUMBERED[readings[0]]
            return f"{prefix}{min(numbers)}", model
        roles = {_ROLES.get(word) for word in readings}
        if not numbers and len(roles - {"d"} or roles) == 1 and None not in roles:
            return (roles - {"d"} or roles).pop(), None
    return None, None


def roles_of(header: list[str], mapping: Mapping[str, str], name: str) -> dict[str, int]:
    """Each role's column. The user's `mapping` of roles to headings comes first; "" says that there is none."""
    mapped = {}
    for wanted, heading in mapping.items():
        known = role_named(wanted)
        if known is None:
            raise BankError(
                f"{spelled('columns')} cannot set {wanted!r}. Use id, model, D, a, b, c, d, intercept, b1, b2, ... "
                "or text, options, key, reverse."
            )
        mapped[known] = -1 if heading in ("", None) else find(header, str(heading), name)
    roles = {role: index for role, index in mapped.items() if index >= 0}
    for index, heading in enumerate(header):
        role = role_of(heading)
        # A capital D among small letters is the scaling constant, and so is the second of two.
        if role == "d" and ((heading == "D" and not {"A", "B", "B1", "A1"} & set(header)) or "d" in roles):
            role = "D"
        if role is None or role in mapped or index in mapped.values():
            continue
        if role in roles and role not in TEXT_ROLES:
            raise UnsettledError(
                f"{name}: the columns {header[roles[role]]!r} and {heading!r} could both hold {role}.",
                [Suggestion({"columns": {role: reference(header, each)}}) for each in (roles[role], index)],
            )
        roles.setdefault(role, index)
    free = {
        squeezed(heading): index for index, heading in reversed(list(enumerate(header))) if index not in roles.values()
    }
    if "id" not in roles and (ids := [free[heading] for heading in ID_HEADINGS if heading in free]):
        roles["id"] = ids[0]
    return roles

"""What follows from a language's tag."""

from itertools import takewhile

# Codes of ISO 15924.
_RIGHT_TO_LEFT = {
    "Adlm",
    "Arab",
    "Aran",
    "Gara",
    "Hebr",
    "Mand",
    "Mend",
    "Nkoo",
    "Rohg",
    "Samr",
    "Syrc",
    "Thaa",
    "Yezi",
}


def _canonical(tag: str) -> list[str]:
    """The language's usual code and then the subtags, without extensions: prs is fa-AF, and urd is ur."""
    from babel.core import get_global

    language, *subtags = takewhile(lambda subtag: len(subtag) > 1, tag.lower().split("-"))
    language, *implied = get_global("language_aliases").get(language, language).split("_")
    return [language, *subtags, *implied]


def is_english(tag: str) -> bool:
    return _canonical(tag)[0] == "en"


def direction_of(tag: str) -> str:
    """`ltr` or `rtl`, by the script that the tag names or else by the one usual for its language and region."""
    from babel.core import get_global

    language, *subtags = _canonical(tag)
    scripts = [subtag.title() for subtag in subtags if len(subtag) == 4 and subtag.isalpha()]
    if not scripts:
        # Unicode's table gives, say, pa_Arab_PK for pa_PK, and covers languages that Babel has no locale for.
        likely = get_global("likely_subtags")
        spellings = [*(f"{language}_{region.upper()}" for region in subtags), language]
        scripts = [likely[spelling].split("_")[1] for spelling in spellings if spelling in likely]
    return "rtl" if scripts and scripts[0] in _RIGHT_TO_LEFT else "ltr"


def marks_of(tag: str) -> dict[str, str]:
    """What goes with a text, so that it is laid out and read aloud in that language."""
    return {"language": tag, "direction": direction_of(tag)}

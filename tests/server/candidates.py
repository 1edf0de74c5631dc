"""Made-up tests for the test page, and a candidate who takes them in a browser."""

import httpx
import polars as pl
from matplotlib.image import imsave
from playwright.sync_api import expect

import stopwise as sw
from tests.server.conftest import HOSTILE, exam, profile
from tests.server.processes import OPERATOR

PARAGRAPHS = "\n\n".join(f"Paragraph {n} of a made-up passage, with *stars* and <b>tags</b>." for n in range(30))
GERMAN = {
    "begin": "Anfangen",
    "timed": "Sie haben {time} Minuten.",
    "time_left": "Noch {time}",
    "score": "Wert: {score} ({se})",
}
_TABLE = "\n".join("|" + f" {cell} |" * 9 for cell in ("Rainfall", "--:", "1,234.5"))
_FORMULA = " + ".join(rf"\frac{{x^{power}}}{{{power}!}}" for power in range(1, 10))

# Each text, and its signs as they must lie from left to right. A # stands for the letters of one right-to-left word.
SUMS = {
    "10 - 3": "10-3",
    "ما ناتج 10 - 3؟": "؟10-3##",
    "السؤال 2: (8 - 5) ÷ 3 = ؟": "(8-5)÷3=؟:2#",
    "الحرارة -3 درجات": "#-3#",
    "النقطة (2, -5) أو 1 1/2.": ".11/2#(2,-5)#",
    "اقسم 12 : 4 (ثم 9 - 2)": ")9-2#(12:4#",
    "حاصل ۱۰ - ۳ است": "#۱۰-۳#",  # noqa: RUF001
    "ב-1990, 15 - 4 ילדים": "#15-4,1990-#",
    "قال 5 men, 2 boys ثم": "#5men,2boys#",
    "حل س - 3 = 5": "5=3-##",
    "حل 7 - 2 = س": "#=2-7#",
    "ناتج ٩ - ٣": "٣-٩#",
}
_POLYNOMIAL = " + ".join(f"{power + 1}x^{power}" for power in range(9, 1, -1))
_FRACTION = r"\frac{(x+1)(x+2)(x+3)(x+4)(x %s 5)}{2}"
WIDE_OPTIONS = [
    f"{_POLYNOMIAL} + 1",
    f"{_POLYNOMIAL} - 1",
    _FRACTION % "+",
    _FRACTION % "-",
    rf"\sqrt{{{_POLYNOMIAL} + {_POLYNOMIAL}}}",
]


def _in_order(name, items, delivery, **reading):
    """Gives its items in the bank's order."""
    count = len(items["text"])
    table = {"id": [f"Q{n}" for n in range(count)], "a": 1.0, "b": 0.0, "key": "B"}
    bank = sw.read_bank(pl.DataFrame(table | items), D=1, **reading)
    return sw.Design(bank, name=name, stop=f"items({count})", first_items=table["id"], delivery=delivery)


def _reading():
    passages = pl.DataFrame({"passage": ["P1", "P2"], "text": [PARAGRAPHS, f"Another.\n\n{PARAGRAPHS}"]})
    items = {"text": ["What is it about?"] * 3, "options": "one|two|three", "passage": ["P1", "P1", "P2"]}
    delivery = sw.Delivery(time_limit=5400, skip="wrong", instructions="Read *all* of it.\n\nThen answer.")
    return _in_order("long", items, delivery, passages=passages)


def _marked_up(folder):
    imsave(folder / "map.png", [range(900)] * 200)
    text = f"## Rain\n\n{HOSTILE}\n\n{_TABLE}\n\n![A made-up map](map.png)"
    passages = pl.DataFrame({"passage": ["P1"], "text": [text]})
    items = {"text": [f"What is this near?\n\n$${_FORMULA}$$"] * 2, "options": "$x^2$|$e^x - 1$", "passage": "P1"}
    delivery = sw.Delivery(markup="markdown", instructions="Read **carefully**.")
    return _in_order("marked", items, delivery, passages=passages, pictures=folder)


def _worded():
    items = {"text": ["What is DNA?"] * 2, "options": "one|two"}
    items |= {"text_ar-EG": ["DNA ما هو", None], "options_ar-EG": ["RNA حمض|3 - x", None]}
    return _in_order("worded", items, sw.Delivery(languages={"ar-EG": {"labels": {"question": "السؤال {position}"}}}))


def _sums(markup):
    text = "\n".join(SUMS)
    cells = "\n\n| أ | ب |\n|-|-|\n| 10 - 3 | ناتج **10** - $3$ هو |" * (markup == "markdown")
    passages = pl.DataFrame({"passage": ["P1"], "text": [text + cells]})
    items = {"text": [text] * 2, "options": "|".join(SUMS), "passage": "P1"}
    delivery = sw.Delivery(language="ar", markup=markup, instructions=text)
    return _in_order(f"sums-{markup}", items, delivery, passages=passages)


def _wide():
    items = {"text": ["Which is it?"] * 2, "options": "|".join(f"${latex}$" for latex in WIDE_OPTIONS)}
    return _in_order("wide", items | {"text_ar": "أيها؟"}, sw.Delivery(markup="markdown", languages={"ar": {}}))


def _short():
    """Its questions are alike, so that Skip is in the same place in each."""
    items = {
        "text": ["How often?"] * 9,
        "options": "never|sometimes|often",
        "text_ar": "كم مرة؟",
        "options_ar": "لا|ربما|نعم",
    }
    labels = {"time_left": "You still have this long: {time}"}
    delivery = sw.Delivery(skip="missing", time_limit=3630, labels=labels, languages={"ar": {}})
    return _in_order("short", items, delivery)


def save_designs(folder):
    designs = [
        exam(title=HOSTILE, skip="missing", show_score=True, return_url="https://survey.example/back"),
        exam(time_limit=1.5, show_score=True).replace(name="brief"),
        exam(time_limit=600, show_score=True, language="de", labels=GERMAN, languages={"ar": {}, "cy": {}}).replace(
            name="german"
        ),
        profile(show_score=True).replace(name="profile"),
        profile(show_score=True).replace(name="total", overall="equal"),
        exam(show_score=True, languages={"fr": {"labels": {"above": "Malade"}}}).replace(
            name="named", sides=["well", "<b>ill</b>"]
        ),
        _reading(),
        _marked_up(folder),
        _worded(),
        _sums("plain"),
        _sums("markdown"),
        _wide(),
        _short(),
    ]
    for design in designs:
        design.save(folder / f"{design.name}.toml")
    return [folder / f"{design.name}.toml" for design in designs]


class Candidate:
    """Opens a new link to the test called `name`."""

    def __init__(self, server, page, name="exam", **settings):
        created = httpx.post(f"{server.url}/v1/tests/{name}/sessions", headers=OPERATOR, json=settings, trust_env=False)
        self.page, self.session = page, created.raise_for_status().json()
        self.link, self.url = self.session["url"], f"{server.url}/v1/sessions/{self.session['id']}"
        page.goto(self.link)

    def button(self, name):
        return self.page.get_by_role("button", name=name)

    def choose(self, option=1):
        self.page.get_by_role("radio").nth(option).check()

    def answer(self, option=1):
        self.choose(option)
        self.page.locator("#next").click()

    def tap(self, box):
        """As a finger does, on whatever is there now."""
        self.page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def sees_question(self, position):
        expect(self.page.locator("#heading")).to_have_text(f"Question {position}")

    def answer_elsewhere(self, option):
        """As from another window. It gives the state after the answer."""
        state = self.stored()
        answer = {"item": state["item"]["id"], "response": option}
        reply = httpx.put(f"{self.url}/answers/{state['position']}", headers=OPERATOR, json=answer, trust_env=False)
        return reply.raise_for_status().json()

    def stored(self, path=""):
        return httpx.get(self.url + path, headers=OPERATOR, trust_env=False).json()

    def stored_responses(self):
        return [answer["response"] for answer in self.stored("/path")["answers"]]

    def hold_answers(self):
        """The requests that the page sends from here on, which wait until they are told to continue."""
        held = []
        self.page.route("**/answers/*", lambda route: held.append(route))
        return held

    def comes_back(self):
        self.page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")

    def begin(self):
        self.button("Begin").click()
        self.sees_question(1)
        return self

    def wait_until(self, condition):
        for _ in range(600):
            if condition():
                return
            self.page.wait_for_timeout(50)
        raise TimeoutError

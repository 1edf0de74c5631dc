import base64
import json
import re
import shutil

import pytest
from bs4 import BeautifulSoup

import stopwise as sw
from stopwise.design.snapshot import from_snapshot, snapshot
from stopwise.design.wording.markup import Markdown
from stopwise.design.wording.pictures import LARGEST_PICTURE
from tests.design.wording.banks import design_in, items, picture

SVG = b'<svg xmlns="http://www.w3.org/2000/svg" width="4" height="4">%s</svg>'
MARKDOWN = Markdown(sw.demo_bank())


def rendered(text):
    return BeautifulSoup(MARKDOWN.blocks(text, 3), "html.parser")


def marked_up(folder, **columns):
    return design_in(folder, items(**columns), markup="markdown")


def shown_words(design):
    return BeautifulSoup(design.presentation().item("q1")["html"]["text"], "html.parser").text.split()


def shown_picture(design):
    source = BeautifulSoup(design.presentation().item("q1")["html"]["text"], "html.parser").img["src"]
    kind, encoded = source.split(";base64,")
    return kind.removeprefix("data:"), base64.b64decode(encoded)


def test_plain_text_is_the_default_and_stays_literal(tmp_path):
    text = r"**a** $\foo$ ![b](missing.png)"
    design = design_in(tmp_path, items(text=text), instructions=text)
    shown = design.presentation()
    assert (shown.item("q1")["text"], shown.item("q1")["html"]) == (text, None)
    assert (shown.instructions, shown.instructions_html) == (text, None)
    content = json.loads(snapshot(design))
    assert list(content) == ["design", "parameters", "attributes"]
    assert content["design"]["delivery"] == {"instructions": text}


@pytest.mark.parametrize(
    "text",
    [
        *("$5 and $10", "$5-$10", "5$ or 10$", "US$5, US$10", "$", "$$", "$$$", "$$$$", "($5) or ($10)"),
        *("1.", "1984. Why?", "- 3", "+ 3", "> 5", "# of eggs", "---", "*", "***"),
        *("2*3*4", "2 * 3 * 4", "(a+b)*c*(d)", "x**2 + y**2", "2*-3*-4", "a*(b)*c"),
        *("___", "(___) and (___)", "__init__", "f[x](y)", "[1]: note", "a < b & c", "See https://example.org"),
        *("<b>x</b>", "<script>x</script>", "<https://example.org>", r"C:\temp"),
    ],
)
def test_what_an_item_writer_means_literally_stays(text):
    for html in (MARKDOWN.option(text), MARKDOWN.blocks(text, 3)):
        page = BeautifulSoup(html, "html.parser")
        assert page.text == text
        assert {tag.name for tag in page.find_all()} <= {"p"}


AMBIGUOUS = [
    *("α*β*γ", "2*π*r", "2 *π*r", "x²*y²*z", "[a]*[b]*[c]", "س*ص*ع", "长*宽*高", "x**n + y**n"),  # noqa: RUF001
    *("US$5 or US$ 6", "R$5/R$ 6", "$5 y US$ 6", "$5 or 6$", "$5-$x", "Cost ($) and tax ($)", "=SUM($A1:$B2)"),
    *("Simplify\n- x + 2", "Add 5 to\n- 3", "Add\n- 3 eggs", "23\n+ 45\n- 7", "Which?\n- 3\n- 4", "Add\n- 2ab"),
    *("Take\n- x + 2 from it", "بسط\n- س + 2", "Is y\n> x", "Add\n- sin x + 2", "5\n>\n3", "Count the\n# of eggs"),
]


@pytest.mark.parametrize("text", AMBIGUOUS)
def test_a_sign_that_may_be_a_mark_is_refused_with_what_to_write(tmp_path, text):
    with pytest.raises(sw.DesignError, match=r"Item q1: .* would lose its") as error:
        snapshot(marked_up(tmp_path, text=text))
    corrected = text
    for typed, advised in re.findall(r"q1: (?:the line )?(.*) would lose .* Write (.*) to keep", str(error.value)):
        corrected = corrected.replace(typed, advised)
    design = marked_up(tmp_path, text=corrected)
    assert design.untranslated() == []
    assert shown_words(design) == text.split()


@pytest.mark.parametrize("text", AMBIGUOUS)
def test_a_design_that_was_stored_with_such_a_sign_opens_and_shows_it(tmp_path, text):
    stored = sw.Design.assemble(*from_snapshot(snapshot(marked_up(tmp_path, text=text), fitted=False)))
    assert shown_words(stored) == text.split()


def test_the_advice_for_a_price_keeps_the_formula_after_it(tmp_path):
    with pytest.raises(sw.DesignError, match=re.escape(r"Write \$5 each ($n$ to")):
        snapshot(marked_up(tmp_path, text="At $5 each ($n$ in all)"))
    assert rendered(r"At \$5 each ($n$ in all)").math.text == "n"


def test_such_signs_are_found_in_every_part_of_the_wording(tmp_path):
    table = items(options="2*π*r|US$5 or US$ 6", text_fr=[None, "$a$*$b$*$c$"], options_fr=[None, "x|y"], passage="p")
    passages = {"id": ["p"], "text": ["a|b\n-|-\n2*π*r|At $5 each ($n$ in all)\n\n1. - 3"]}
    design = design_in(tmp_path, table, passages, markup="markdown", instructions="a\n- x", languages={"fr": {}})
    with pytest.raises(sw.DesignError) as error:
        design.untranslated()
    subjects = [line.split(":")[0] for line in str(error.value).splitlines()[1:]]
    assert subjects == ["The instructions", *["Item q1"] * 2, *["Passage p"] * 3, "Item q2 in fr"]


@pytest.mark.parametrize(
    ("text", "tag"),
    [
        *((text, "em") for text in ("(*x*), *y*.", "l'*eau*", "***both***", "*重点*内容", "هذا *ليس* هو", "*x*² + 1")),
        *((text, "strong") for text in ("这是**重点**内容", "共**3**个", "و**ليس هذا** هو", "**a *b* c**")),
        *((text, "math") for text in ("H$_2$O", "the $n$th", "设$x$为", "$2 + ab + c$", "$5 cm$", "$2A$ or $x-$axis")),
        *((text, "math") for text in (r"$5 \text{ or } 6$", "$2x$, $3 y$.", "$]0, 1[$", "$(1, 2)$", "**$2x + 1$**")),
        *((f"List:\n{text}", "ul") for text in ("- point", "- no\n- a cat", "- 猫", "- पानी", "* 3\n* x + 2")),
        *((f"List:\n{text}", "ul") for text in ("- 10-15 minutes\n- 1/2 cup", "- $x$ is even", "- Paris - a city")),
        ("He said:\n> I am here.\n\n> - one point", "blockquote"),
        ("# pH scale\ntext", "h3"),
    ],
)
def test_marks_that_are_plainly_marks_are_not_questioned(text, tag):
    markdown = Markdown(sw.demo_bank())
    assert BeautifulSoup(markdown.blocks(text, 3), "html.parser").find(tag)
    assert markdown.ambiguities == []


def test_paragraphs_keep_their_lines_and_lists_their_numbers():
    page = rendered("# Title\n\n    Indented *one*\nand c**a**t\n\n_____\n\n3. x\n7. y\n\n- 1 egg\n- 2 figs")
    assert [tag.name for tag in page.find_all(recursive=False)] == ["h3", "p", "p", "ol", "ul"]
    assert str(page.p) == "<p>Indented <em>one</em><br/>\nand c<strong>a</strong>t</p>"
    assert [entry["value"] for entry in page.ol("li")] == ["3", "7"]


def test_tables_and_formulas_need_no_inline_style():
    page = rendered(
        "| n | cost |\n| --- | ---: |\n| $\\|x\\|$ | $5 |\n\n"
        "$$\n\\begin{aligned} a &= \\color{red} \\frac{1}{2} \\\\ b &= 50\\% \\end{aligned}\n$$ (so)"
    )
    assert [cell.text for cell in page("td")] == ["|x|", "$5"]
    assert page("td")[1]["align"] == "right"
    assert page.find("math", display="block").find(mathcolor=True).mfrac.text == "12"
    assert page.mtd["columnalign"] == "right"
    assert page.text.endswith("50% (so)")
    assert not page.find(style=True)


def test_a_formula_on_its_own_line_adds_no_blank_lines():
    assert not rendered("Solve\n$$x^2 = 4$$\nfor x.").br


def test_an_option_that_is_only_a_formula_has_a_name():
    assert BeautifulSoup(MARKDOWN.option("$x < 2$"), "html.parser").math["aria-label"] == "x < 2"


def test_text_in_a_formula_stays_text():
    page = rendered(r"$\text{<img src=x>}$")
    assert not page.img
    assert page.mtext.text.split() == ["<img", "src=x>"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (r"$\frac{1}$", "Expected argument"),
        (r"$\fraq{1}{2}$", "Unknown command"),
        (r"${x$", "Expected closing"),
        (r"$\href{https://example.org}{x}$", "Unknown command"),
        ("$50% + x$", "% hides"),
        (r"$a \\ b$", "new line"),
        (r"$\cancel{x}$", "boxes and strokes"),
        (r"$\begin{array}{c|c} a & b \end{array}$", "lines in an array"),
        (r"$\frac{1}{2}", "outside a formula"),
        (r"$ \pi r $", "outside a formula"),
        (r"\(x + 1\)", r"Write \$x \+ 1\$"),
        ("[help](https://example.org)", "out of the test"),
        ("a|b\n-|-\n$|x|$|2", "more cells"),
        ("![a](missing.png)", "missing.png is not in"),
        ("![a](my map.png)", "not read as a picture"),
        ("![a](https://example.org/a.png)", "loads nothing from elsewhere"),
        ("![a](//example.org/a.png)", "loads nothing from elsewhere"),
        ("![](map.png)", "no description"),
        ("![a](../outside.png)", "outside the bank's folder"),
        ("![a](%2e%2e/outside.png)", "outside the bank's folder"),
        ("![a](/outside.png)", "outside the bank's folder"),
        (r"![a](C:\outside.png)", "outside the bank's folder"),
        ("![a](bank.csv)", "not PNG"),
        ("![a](cut.png)", "damaged"),
        ("![a](large.png)", "1,000,001 bytes"),
        ("![a](bare.svg)", "xmlns"),
        ("![a](linked.svg)", "draws on map.png"),
    ],
)
def test_what_cannot_be_shown_is_refused_before_it_is_stored(tmp_path, text, cause):
    folder = tmp_path / "exam"
    folder.mkdir()
    files = {"map.png": picture(), "../outside.png": picture(), "cut.png": picture()[:45], "bare.svg": b"<svg/>"}
    files |= {"large.png": bytes(LARGEST_PICTURE + 1), "linked.svg": SVG % b'<image href="map.png"/>'}
    for name, content in files.items():
        (folder / name).write_bytes(content)
    with pytest.raises(sw.DesignError, match=f"Item q1: .*{cause}"):
        snapshot(marked_up(folder, text=text))


def test_a_symbolic_link_cannot_lead_out_of_the_folder(tmp_path):
    (tmp_path / "exam").mkdir()
    (tmp_path / "private.png").write_bytes(picture())
    (tmp_path / "exam" / "map.png").symlink_to(tmp_path / "private.png")
    with pytest.raises(sw.DesignError, match="outside the bank's folder"):
        snapshot(marked_up(tmp_path / "exam", text="![a](map.png)"))


def test_every_fault_is_named_at_once(tmp_path):
    table = items(text=r"$\a$", text_fr=[None, r"$\b$"], options_fr=[None, "x|y"], passage=[None, "p"])
    passages = {"id": ["p"], "text": [r"$\xyz$"]}
    design = design_in(tmp_path, table, passages, markup="markdown", instructions="$x^$", languages={"fr": {}})
    with pytest.raises(sw.DesignError) as error:
        design.untranslated()
    subjects = [line.split(":")[0] for line in str(error.value).splitlines()[1:]]
    assert subjects == ["The instructions", "Item q1", "Passage p", "Item q2 in fr"]


def test_a_bar_in_a_formula_cannot_shift_the_key(tmp_path):
    with pytest.raises(sw.DesignError, match=r"Item q1: .* within the formula \$\|x\|\$"):
        snapshot(marked_up(tmp_path, options="$|x|$ | $x$", key="B"))
    for cell, options in (
        (r"$\|x\|$|$x$", ["$|x|$", "$x$"]),
        ("$5|$10", ["$5", "$10"]),
    ):
        stored = sw.Design.assemble(*from_snapshot(snapshot(marked_up(tmp_path, options=cell))))
        assert stored.presentation().item("q1")["options"] == options


@pytest.mark.parametrize("kind", ["png", "jpeg", "gif", "webp", "svg+xml"])
def test_a_stored_design_holds_its_pictures(tmp_path, kind):
    content, file = SVG % b"" if "svg" in kind else picture(kind), tmp_path / f"é map.{kind[:3]}"
    file.write_bytes(content)
    text = snapshot(marked_up(tmp_path, text=f'![A "map"](<./{file.name}>)'))
    file.unlink()
    stored = sw.Design.assemble(*from_snapshot(text))
    assert shown_picture(stored) == (f"image/{kind}", content)
    assert snapshot(stored) == text


def test_a_pictures_name_and_other_items_pictures_are_not_sent(tmp_path):
    (tmp_path / "right(1).png").write_bytes(picture())
    shown = marked_up(tmp_path, options="![A square](right(1).png)|None").presentation()
    assert shown.item("q1")["options"] == ["A square", "None"]
    assert "right" not in json.dumps(shown.item("q1"))
    assert "data:" not in json.dumps(shown.item("q2"))
    assert shown.item("q1") is shown.item("q1")


@pytest.mark.parametrize("source", ["file", "frame", "database"])
def test_a_saved_design_finds_its_pictures_and_changes_with_them(tmp_path, source):
    folder = tmp_path / "before" / "bank"
    (folder / "art").mkdir(parents=True)
    (folder / "art" / "map.png").write_bytes(picture())
    design = marked_up(folder, text="![a](art/map.png)")
    if source == "frame":
        design = design.replace(bank=sw.read_bank(items(text="![a](art/map.png)"), pictures=folder))
    if source == "database":
        design = sw.Design.assemble(*from_snapshot(snapshot(design)))
        shutil.rmtree(folder)
    design.save(tmp_path / "before" / "designs" / "exam.toml")
    moved = (tmp_path / "before").rename(tmp_path / "after")
    loaded = sw.Design.load(moved / "designs" / "exam.toml")
    assert shown_picture(loaded) == ("image/png", picture())
    (file,) = moved.rglob("map.png")
    file.write_bytes(picture(colour="blue"))
    assert snapshot(sw.Design.load(moved / "designs" / "exam.toml")) != snapshot(loaded)


def test_a_frame_is_asked_for_its_pictures_folder():
    design = sw.Design(sw.read_bank(items(text="![a](map.png)")), delivery=sw.Delivery(markup="markdown"))
    with pytest.raises(sw.DesignError, match=r"no folder .* pictures"):
        design.untranslated()

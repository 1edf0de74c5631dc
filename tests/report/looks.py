"""What a report looks like in a browser: on a phone, on a wide screen and on paper."""

import base64
import io

from pypdf import PdfReader

from tests.pages import assert_accessible

PHONE, DESK = {"width": 375, "height": 700}, {"width": 1280, "height": 800}
# A4 within the report's margins, in CSS pixels.
PAPER = {"width": 672, "height": 1001}
MAIN_COLUMNS = [
    "mean length",
    "RMSE",
    "RMSE (T)",
    "accuracy",
    "published",
    "mean",
    "within range",
    "flagged",
    "FPR",
    "new items",
]

# A picture's text cannot be reached through <img>, so the same drawing is put on a page at the same width.
_MEASURE_TEXT = """([source, width]) => {
    const svg = new DOMParser().parseFromString(source, "image/svg+xml").documentElement;
    document.body.replaceChildren(svg);
    svg.style = `width: ${width}px; height: auto`;
    const frame = svg.getBoundingClientRect();
    return [...svg.querySelectorAll("text")].filter((text) => text.textContent).map((text) => {
        const box = text.getBoundingClientRect(), { a, b } = text.getScreenCTM();
        return {
            words: text.textContent,
            pixels: parseFloat(getComputedStyle(text).fontSize) * Math.hypot(a, b),
            outside: Math.max(frame.left - box.left, box.right - frame.right, box.bottom - frame.bottom),
        };
    });
}"""


def figure_texts(page):
    """For each figure as it is shown, its pieces of text with their size on screen."""
    page.evaluate("() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
    page.wait_for_function("() => [...document.images].every((image) => image.complete)")
    shown = page.locator("img:visible").evaluate_all(
        "(images) => images.map((image) => [image.src, image.clientWidth])"
    )
    scratch = page.context.browser.new_page()
    texts = [
        scratch.evaluate(_MEASURE_TEXT, [base64.b64decode(address.partition(",")[2]).decode(), width])
        for address, width in shown
    ]
    scratch.close()
    return texts


def columns_out_of_view(page):
    return page.locator("th:visible").evaluate_all(
        """(cells) => cells
            .filter((th) => th.getBoundingClientRect().right > th.closest(".table").getBoundingClientRect().right + 1)
            .map((th) => th.textContent)"""
    )


def assert_reads_on_a_phone(page):
    page.set_viewport_size(PHONE)
    for texts in filter(None, figure_texts(page)):
        assert min(text["pixels"] for text in texts) >= 10
        assert [text["words"] for text in texts if text["outside"] > 1] == []
    assert set(columns_out_of_view(page)).isdisjoint(MAIN_COLUMNS)
    assert_accessible(page)


def assert_fits_on_paper(page):
    page.emulate_media(media="print")
    page.set_viewport_size(PAPER)
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert columns_out_of_view(page) == []
    heights = page.locator(".opening").evaluate_all("(parts) => parts.map((part) => part.offsetHeight)")
    assert max(heights) <= PAPER["height"]
    page.emulate_media(media="null")


def assert_prints_alike_from_a_phone(page):
    page.set_viewport_size(DESK)
    figure_texts(page)
    from_a_desk = printed_pages(page)
    page.set_viewport_size(PHONE)
    figure_texts(page)
    assert printed_pages(page) == from_a_desk


def printed_pages(page):
    """The text of each A4 page, without its spaces."""
    return ["".join(sheet.extract_text().split()) for sheet in PdfReader(io.BytesIO(page.pdf(format="A4"))).pages]

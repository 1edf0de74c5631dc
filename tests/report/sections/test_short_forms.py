import numpy as np

import stopwise as sw
from tests.helpers import simulated_responses
from tests.report.reading import section
from tests.report.studies import BANK, FORM, patients
from tests.trait_banks import battery


def test_blanks_do_not_lose_a_form_the_comparison():
    design, answers = sw.Design(BANK, max_items=12), np.array(simulated_responses(BANK, 400), float)
    answers[200:][np.random.default_rng(1).random((200, len(BANK))) < 0.3] = np.nan
    settings = {"responses": answers, "by": {"mode": ["web"] * 200 + ["paper"] * 200}, "short_forms": 3}
    found = sw.compare(design, "items(10)", **settings).findings
    assert ": not judged." in found["short_forms"] and "hybrid fills the gaps" in found["short_forms"]
    assert 'short_form(3) is clearly worse for "web"; not judged for "paper".' in found["by_group:mode"]
    filled = sw.compare(design, "items(10)", hybrid=True, **settings).findings
    assert 'short_form(3) is clearly worse for "paper" and "web".' in filled["by_group:mode"]


def test_a_trait_on_which_the_form_wins_is_not_hidden_by_the_mean():
    bank = battery()
    of_x = [id for id, slopes in zip(bank.ids, bank.items.directions, strict=True) if slopes[0]]
    study = sw.compare(sw.Design(bank, items_per_trait=(4, 4)), "items(12)", short_forms=[of_x], examinees=1000)
    assert "clearly worse overall, but clearly better on x." in study.findings["short_forms"]


def test_a_form_is_called_worse_only_beyond_sampling_error():
    design = sw.Design(BANK, max_items=12)
    assert "clearly worse" in sw.compare(design, "items(12)", short_forms=2, examinees=500).findings["short_forms"]
    assert "clearly better" in sw.compare(design, "items(2)", short_forms=12, examinees=500).findings["short_forms"]
    assert "too close" in sw.compare(BANK, "items(20)", short_forms=20, examinees=500).findings["short_forms"]


def test_a_form_is_shown_with_its_items_and_every_sum_score():
    items, sums = section(patients(), "short_forms").digests
    assert items.rows == [[FORM, ", ".join(patients().short_forms["item"])]]
    printed = {(row[at], row[at + 2]) for row in sums.rows for at in (0, 5, 10) if row[at]}
    assert printed == {
        (str(total), f"{score:.1f}") for total, score in patients().sum_scores["sum_score", "score"].rows()
    }
    assert items.rows[0][1] in patients().document().methods["Short forms"]


def test_a_short_form_beside_a_target_does_not_upset_the_finding():
    study = sw.compare(BANK, ["se(0.4)", "se(0.4) | curtail(0.4)"], short_forms=3, examinees=100)
    assert study.finding == sw.compare(BANK, study.rules[:2], examinees=100).finding

from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import stopwise as sw
from stopwise import rules
from stopwise.rules import curtail, items, once, se, theta_change
from tests import oracle
from tests.helpers import made_up_bank, replay, take, workload
from tests.test_contract import EXAMPLES

BANK = made_up_bank("graded")


def paths(design, count=25):
    """Full-length live tests, on the answers that `compare` simulates."""
    for test in sw.compare(design, "items(15)", examinees=count, keep_tests=True).tests.to_dicts():
        session = design.replace(stop="items(15)").start(seed=1, examinee=test["examinee"])
        take(session, lambda item, test=test: test["responses"][test["items"].index(item.id)])
        yield session.trace


def first(holds, least=1):
    return next((k for k in range(least, 16) if holds(k)), 15)


def predicted_reduction(trace, k):
    given, answers, nodes = trace.items[0], trace.responses[0], np.linspace(-6, 6, 601)
    before = oracle.Pattern(BANK, given[:k], answers[:k])
    predictive = (
        np.exp(oracle.log_probabilities(BANK.parameters.row(given[k], named=True), nodes))
        @ before.weights(nodes)
        * 0.02
    )
    variances = [
        oracle.Pattern(BANK, given[: k + 1], [*answers[:k], answer]).eap(601)[1] ** 2
        for answer in range(len(predictive))
    ]
    return before.eap(601)[1] - np.sqrt(predictive @ variances)


DEFINITIONS = {
    "se(0.35)": lambda t, k: t.se_history[0, k - 1] <= 0.35,
    "min_info(0.7)": lambda t, k: np.delete(BANK.information(t.theta_history[0, k - 1]), t.items[0, :k]).max() < 0.7,
    "theta_change(0.08, times=2)": lambda t, k: k > 2 and (abs(np.diff(t.theta_history[0, k - 3 : k])) < 0.08).all(),
    "se_change(0.015)": lambda t, k: k > 1 and abs(np.diff(t.se_history[0, k - 2 : k])[0]) < 0.015,
    "pser(0.4)": lambda t, k: k < 15 and predicted_reduction(t, k) < (0.03 if t.se_history[0, k - 1] <= 0.4 else 0.01),
    "all_lowest(2)": lambda t, k: k >= 2 and not t.responses[0, :2].any(),
    "all_highest(2)": lambda t, k: k >= 2 and (t.responses[0, :2] == BANK.categories[t.items[0, :2]] - 1).all(),
    "once(theta_change(0.05)) & items(9)": lambda t, k: k >= 9 and (abs(np.diff(t.theta_history[0, :k])) < 0.05).any(),
}


@pytest.mark.parametrize("rule", DEFINITIONS)
def test_a_rule_stops_at_the_first_item_where_its_definition_holds(rule):
    design = sw.Design(BANK, min_items=2, max_items=15, population="grid(-3, 3, 25)")
    lengths = sw.compare(design, rule, examinees=25, keep_tests=True).tests["length"].to_list()
    assert lengths == [first(lambda k, trace=trace: DEFINITIONS[rule](trace, k), 2) for trace in paths(design)]
    assert len(set(lengths)) > 1


def test_once_remembers_what_happened_before_the_minimum():
    def at_second_item(trace):
        return trace.length == 2

    assert take(sw.Design(BANK, stop=once(at_second_item), min_items=5).start(), lambda item: 0).length == 5


def test_every_test_records_why_it_stopped():
    def reason(**settings):
        return take(sw.Design(made_up_bank("graded", 6), **settings).start(), lambda item: 1).reason

    assert reason(stop="se(0.01) | se(9) | items(4)") == "se(9)"
    assert reason(stop="se(9) & items(5)") == "se(9) & items(5)"
    assert reason(stop="se(0.01)", max_items=5) == "max_items"
    assert reason(stop="se(0.01)", max_items=20) == "bank_exhausted"
    assert reason(stop="se(0.01)") == "bank_exhausted"


def test_the_promis_presets():
    presets = ["promis_standard", "promis_recommended", "promis_screener", "promis_pediatric"]
    lengths = (
        sw.compare(sw.demo_bank(), presets, examinees=2000)
        .lengths.group_by("rule", maintain_order=True)
        .all()["length"]
    )
    assert [(min(each), max(each)) for each in lengths] == [(4, 12), (4, 8), (1, 8), (5, 12)]
    assert lengths[2].to_list()[:2] == [1, 4]


def test_default_limits_yield_to_a_rule_and_explicit_ones_do_not():
    summary = sw.compare(workload("3pl"), [items(8), items(40), se(0.3)], examinees=50).summary
    assert summary["min_items", "max_items"].rows() == [(8, 30), (10, 40), (10, 30)]
    assert summary["mean_length"][:2].to_list() == [8, 40]
    assert (
        sw.Design(BANK).min_items,
        sw.Design(BANK, max_items=3).min_items,
        sw.Design(BANK, min_items=35).max_items,
    ) == (4, 3, 35)
    for limit in ({"min_items": 9}, {"max_items": 7}):
        with pytest.raises(sw.DesignError, match="names 8 items"):
            sw.Design(BANK, stop=items(8), **limit)


RULES = st.recursive(
    st.sampled_from(EXAMPLES).map(rules.parse),
    lambda inner: (
        st.builds(lambda a, b: a | b, inner, inner)
        | st.builds(lambda a, b: a & b, inner, inner)
        | st.builds(once, inner)
    ),
    max_leaves=8,
)


@settings(derandomize=True)
@given(RULES)
def test_a_rules_text_gives_the_same_rule(rule):
    assert rules.parse(str(rule)) == rule


def test_text_is_written_as_in_python():
    text = "se(0.3) | (once(curtail(0.3)) & theta_change(0.02, times=2))"
    assert str(se(0.3) | (once(curtail(0.3)) & theta_change(0.02, times=2))) == text
    assert rules.parse(" SE(.3)|once(curtail(t=0.3))\n& theta_change(2e-2,2)") == rules.parse(text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("se(0.3", "Cannot read"),
        ("", "Cannot read"),
        ("see(0.3)", "Did you mean se"),
        ("se()", r"se\(t\)"),
        ("se(0,3)", "too many"),
        ("se(-1)", "above 0"),
        ("se(1e999)", "finite"),
        ("items(2.5)", "whole"),
        ("se(0.3) or items(5)", r"\|"),
        ("curtail_clt(0.3, projection='x')", "mpwi-u"),
        ("__import__('os').system('x')", "Expected a rule"),
        ("once(" * 50 + "se(1)" + ")" * 50, "nested"),
        ("|".join(["se(1)"] * 500), "parts"),
        ("-" * 4000 + "1", "rule"),
    ],
)
def test_malformed_text_gets_a_clear_error(text, message):
    with pytest.raises(sw.RuleError, match=message):
        rules.parse(text)


@settings(derandomize=True, max_examples=400)
@given(st.lists(st.sampled_from([*rules.__all__, *"()()|&,=[]-*'.", "0.3", "5", "times", "True", "None"]), max_size=10))
def test_any_text_gives_a_rule_or_our_error(words):
    try:
        assert isinstance(rules.parse(" ".join(words)), rules.Rule)
    except sw.RuleError as error:
        assert "rule" in str(error)


def test_python_or_is_refused():
    with pytest.raises(sw.RuleError, match="not with `or`"):
        se(0.3) or items(5)


@rules.register("clearly_high")
def clearly_high(trace, margin):
    return trace.theta - margin * trace.se > 0


@rules.register("clearly_high_class")
@dataclass(frozen=True)
class ClearlyHigh(rules.Rule):
    margin: float

    def stops(self, trace):
        return trace.theta - self.margin * trace.se > 0


def test_a_users_rule_works_in_studies_sessions_text_and_design_files(tmp_path):
    forms = [clearly_high(2), ClearlyHigh(2), "clearly_high(margin=2)", lambda trace: trace.theta - 2 * trace.se > 0]
    tests = sw.compare(BANK, forms, examinees=50, keep_tests=True).tests
    assert len({tuple(lengths) for lengths in tests["length"].to_numpy().reshape(4, 50)}) == 1
    sw.Design(BANK, stop=ClearlyHigh(2) | items(30)).save(tmp_path / "design.toml")
    shortest = tests.sort("length").row(0, named=True)
    assert replay(sw.Design.load(tmp_path / "design.toml"), shortest, seed=1).reason == "clearly_high_class(2)"


@pytest.mark.parametrize(
    ("rule", "message"), [(lambda trace: trace.se, "True or False"), (lambda trace: trace.true_theta, "AttributeError")]
)
def test_a_faulty_users_rule_is_named(rule, message):
    with pytest.raises(sw.RuleError, match=message):
        sw.compare(BANK, rule, examinees=5)

"""Stopping rules. A rule is written the same way in Python, on the command line and in a design file.

`a | b` stops when either rule holds, and `a & b` when both do. No rule stops a test before `min_items`, and every test
ends at `max_items`.
"""

from stopwise.engine.trace import Trace
from stopwise.rules.base import Rule
from stopwise.rules.change import SeChange, ThetaChange
from stopwise.rules.curtailment import Curtail, CurtailClt
from stopwise.rules.decisions import CurtailDecision, Glr, Interval, Sprt
from stopwise.rules.follow_up import ReliableChange
from stopwise.rules.length import AllHighest, AllLowest, Items
from stopwise.rules.memory import Once
from stopwise.rules.precision import MinInfo, PredictedReduction, StandardError
from stopwise.rules.promis import PromisPediatric, PromisRecommended, PromisScreener, PromisStandard
from stopwise.rules.several_traits import CurtailEllipse, Each, Ellipse, Separately
from stopwise.rules.text import RULES, load_plugin, parse, register

items = Items
se = StandardError
min_info = MinInfo
theta_change = ThetaChange
se_change = SeChange
pser = PredictedReduction
all_lowest = AllLowest
all_highest = AllHighest
curtail = Curtail
curtail_clt = CurtailClt
reliable_change = ReliableChange
once = Once
each = Each
separately = Separately
ellipse = Ellipse
curtail_ellipse = CurtailEllipse
interval = Interval
sprt = Sprt
glr = Glr
curtail_decision = CurtailDecision
promis_standard = PromisStandard
promis_recommended = PromisRecommended
promis_screener = PromisScreener
promis_pediatric = PromisPediatric

__all__ = ["Rule", "Trace", "load_plugin", "parse", "register"]
__all__ += sorted(RULES)

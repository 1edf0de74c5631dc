"""Item selectors. Register your own with `register`."""

from functools import partial

from stopwise.engine.selectors.at_random import AtRandom
from stopwise.engine.selectors.difficulty import Difficulty
from stopwise.engine.selectors.expected_information import ExpectedInformation
from stopwise.engine.selectors.information import Determinant, Information, InformationAtCut
from stopwise.engine.selectors.kullback_leibler import KullbackLeibler
from stopwise.engine.selectors.posterior_variance import PosteriorVariance
from stopwise.engine.selectors.registry import add
from stopwise.engine.selectors.stratified import a_stratified  # noqa: F401
from stopwise.engine.selectors.weighted_information import WeightedInformation

add("info", Information)
add("mlwi", partial(WeightedInformation, False))
add("mpwi", partial(WeightedInformation, True))
add("mei", ExpectedInformation)
add("mepv", PosteriorVariance)
add("kl", partial(KullbackLeibler, False))
add("klp", partial(KullbackLeibler, True))
add("difficulty", Difficulty)
add("random", AtRandom)
add("determinant", Determinant)
add("cut", InformationAtCut)

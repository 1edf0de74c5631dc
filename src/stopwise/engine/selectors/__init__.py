"""Item selectors, by the names that designs use."""

from stopwise.engine.selectors.base import Selector
from stopwise.engine.selectors.chance import Chance
from stopwise.engine.selectors.difficulty import Difficulty
from stopwise.engine.selectors.divergence import Divergence
from stopwise.engine.selectors.expected_information import ExpectedInformation
from stopwise.engine.selectors.information import Information, InformationAtCut
from stopwise.engine.selectors.posterior_variance import PosteriorVariance
from stopwise.engine.selectors.weighted_information import WeightedInformation

__all__ = ["SELECTORS", "Selector"]

SELECTORS: dict[str, Selector] = {
    "info": Information(),
    "mlwi": WeightedInformation(uses_prior=False),
    "mpwi": WeightedInformation(uses_prior=True),
    "mei": ExpectedInformation(),
    "mepv": PosteriorVariance(),
    "kl": Divergence(uses_prior=False),
    "klp": Divergence(uses_prior=True),
    "difficulty": Difficulty(),
    "random": Chance(),
    "cut": InformationAtCut(),
}

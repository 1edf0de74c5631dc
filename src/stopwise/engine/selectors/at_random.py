"""Selection at random, the baseline that shows what adapting is worth."""

from stopwise._kernels import Floats
from stopwise.engine.selectors.base import Selector
from stopwise.engine.view import View


class AtRandom(Selector):
    """Every eligible item is equally likely."""

    personal = several_traits = True

    def values(self, view: View) -> Floats:
        return view.luck()

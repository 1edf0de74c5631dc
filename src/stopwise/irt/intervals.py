"""How wide an interval around an estimate must be."""

import numpy as np

from stopwise._kernels import Floats


def error_for_interval(theta: Floats, se: Floats, posterior_mean: Floats, posterior_sd: Floats) -> Floats:
    """The standard error or, where that is more, the posterior's root mean squared distance from the estimate.

    The standard errors of MAP, ML and WLE are those of long tests. In short ones, their 95% intervals alone missed
    up to 11% of people.
    """
    return np.asarray(np.fmax(se, np.hypot(posterior_sd, posterior_mean - theta)))

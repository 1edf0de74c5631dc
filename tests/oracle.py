"""Plain, slow item response theory. It shares no code with the package and takes derivatives numerically."""

import numpy as np
from scipy.integrate import simpson
from scipy.optimize import brentq, minimize_scalar
from scipy.special import log_expit, logsumexp


def _numbered(item, prefix):
    return np.array([item[f"{prefix}{k}"] for k in range(1, 50) if item.get(f"{prefix}{k}") is not None])


def log_probabilities(item, theta):
    """A row per category, from a row of `bank.parameters`."""
    theta = np.atleast_1d(np.asarray(theta, dtype=float))
    if item["model"] == "logistic":
        z, c, d = item["D"] * item["a"] * (theta - item["b"]), item.get("c") or 0, item.get("d") or 1
        with np.errstate(divide="ignore"):
            wrong = np.logaddexp(np.log(1 - d), np.log(d - c) + log_expit(-z))
            right = np.logaddexp(np.log(c), np.log(d - c) + log_expit(z))
            return np.array(
                [
                    np.where(right < -1, np.log1p(-np.exp(right)), wrong),
                    np.where(wrong < -1, np.log1p(-np.exp(wrong)), right),
                ]
            )
    if item["model"] == "graded":
        z = item["D"] * item["a"] * (theta - _numbered(item, "b")[:, None])
        middle = log_expit(z[:-1]) + log_expit(-z[1:]) + np.log1p(-np.exp(z[1:] - z[:-1]))
        return np.vstack([log_expit(-z[0]), middle, log_expit(z[-1])])
    if item["model"] == "gpcm":
        z = np.cumsum(item["D"] * item["a"] * (theta - _numbered(item, "b")[:, None]), axis=0)
    else:
        z = item["D"] * (_numbered(item, "a")[:, None] * theta + _numbered(item, "c")[:, None])
    z = np.vstack([np.zeros_like(theta), z])
    return z - logsumexp(z, axis=0)


def derivatives(item, theta, h=2e-4):
    """The probabilities, and the first and second derivatives of their logs."""
    below, here, above = (log_probabilities(item, np.asarray(theta) + step) for step in (-h, 0, h))
    return np.exp(here), (above - below) / (2 * h), (above - 2 * here + below) / h**2


def information(item, theta):
    p, first, _ = derivatives(item, theta, 1e-5)
    return (p * first**2).sum(axis=0)


class Pattern:
    """One person's answers."""

    def __init__(self, bank, items, responses, theta_range=(-6, 6), prior=(0, 1)):
        self.items = [bank.parameters.row(int(item), named=True) for item in items]
        self.responses, self.range, self.prior = [int(each) for each in responses], theta_range, prior

    def log_likelihood(self, theta):
        return sum(log_probabilities(item, theta)[k] for item, k in zip(self.items, self.responses, strict=True))

    def log_posterior(self, theta):
        return self.log_likelihood(theta) - 0.5 * ((np.asarray(theta) - self.prior[0]) / self.prior[1]) ** 2

    def information(self, theta, observed=False):
        if observed:
            return -sum(derivatives(item, theta)[2][k] for item, k in zip(self.items, self.responses, strict=True))[0]
        return sum(information(item, theta) for item in self.items)[0]

    def weights(self, nodes, flat=False):
        curve = self.log_likelihood(nodes) if flat else self.log_posterior(nodes)
        weights = np.exp(curve - curve.max())
        return weights / simpson(weights, x=nodes)

    def eap(self, points=12_001):
        nodes = np.linspace(*self.range, points)
        weights = self.weights(nodes)
        mean = simpson(weights * nodes, x=nodes)
        return mean, np.sqrt(simpson(weights * (nodes - mean) ** 2, x=nodes))

    def mode(self, curve, points=6_001):
        nodes = np.linspace(*self.range, points)
        values = curve(nodes)
        for end in (0, -1):
            if values[end] >= values.max() - 1e-13 * abs(values.max()):
                return nodes[end]
        best = values.argmax()
        bounds = (nodes[best - 1], nodes[best + 1])
        return minimize_scalar(lambda theta: -curve(theta)[0], bounds=bounds, options={"xatol": 1e-9}).x

    def warm_score(self, theta):
        score = top = bottom = 0
        for item, k in zip(self.items, self.responses, strict=True):
            p, first, second = derivatives(item, theta)
            score, top, bottom = (
                score + first[k],
                top + (p * first * (second + first**2)).sum(0),
                bottom + (p * first**2).sum(0),
            )
        return score + top / (2 * bottom)

    def wle(self, points=3_001):
        nodes = np.linspace(*self.range, points)
        slopes = self.warm_score(nodes)
        best = np.concatenate([[0], np.cumsum(slopes[1:] + slopes[:-1])]).argmax()
        if best in (0, points - 1):
            return nodes[best]
        return brentq(lambda theta: self.warm_score(theta)[0], nodes[best - 1], nodes[best + 1])

    def estimate(self, method, observed=False):
        if method == "eap":
            return self.eap()
        theta = (
            self.wle() if method == "wle" else self.mode(self.log_posterior if method == "map" else self.log_likelihood)
        )
        information = self.information(theta, observed) + (method == "map") / self.prior[1] ** 2
        return theta, information**-0.5 if information > 0 else np.inf

"""Python mirt, set up to do the same work."""

import time

import numpy as np
from mirt import cat, models


def model_of(bank):
    table, size, categories = bank.parameters, len(bank), int(bank.categories.max())

    def columns(prefix):
        return table.select(f"^{prefix}\\d$").to_numpy()

    kind = table["model"][0]
    if kind == "nominal":
        model = models.NominalResponseModel(size, categories)
        model.set_parameters(
            slopes=np.pad(columns("a"), ((0, 0), (1, 0))), intercepts=np.pad(columns("c"), ((0, 0), (1, 0)))
        )
    elif kind == "logistic":
        model = (models.ThreeParameterLogistic if "c" in table else models.TwoParameterLogistic)(size)
        names = {"a": "discrimination", "b": "difficulty", "c": "guessing"}
        model.set_parameters(**{name: table[column].to_numpy() for column, name in names.items() if column in table})
    else:
        model = (models.GradedResponseModel if kind == "graded" else models.GeneralizedPartialCredit)(size, categories)
        model.set_parameters(
            discrimination=table["a"].to_numpy(), **{"thresholds" if kind == "graded" else "steps": columns("b")}
        )
    model._is_fitted = True
    return model


def engine(model, **settings):
    """Its default of 21 quadrature points is no faster, and understates the standard error."""
    return cat.CATEngine(model, **{"n_quadpts": 61, "theta_bounds": (-6, 6), "seed": 1, **settings})


def simulate(engine, thetas):
    """Mean length and RMSE, by its fastest path."""
    _, _, squared_errors, lengths = engine.compute_conditional_mse(thetas, 1)
    return float(lengths.mean()), float(squared_errors.mean() ** 0.5)


def live_step(engine, bank, budget=1.0):
    """Mean seconds for an answer and the choice of the next item."""
    random, steps = np.random.default_rng(0), []
    while sum(steps) < budget and len(steps) < 1000:
        cumulative, done = bank.probabilities(random.normal()).cumsum(axis=1)[:, :-1], False
        engine.reset()
        while not done and sum(steps) < budget:
            began = time.perf_counter()
            item = engine.select_next_item()
            chosen = time.perf_counter()
            answer = int((random.random() > cumulative[item]).sum())
            resumed = time.perf_counter()
            done = engine.administer_item(answer).is_complete
            steps.append(time.perf_counter() - resumed + chosen - began)
    return float(np.mean(steps))


def several_traits(bank, target, most, examinees):
    """Tests per CPU second, mean length and RMSE, for a battery of graded items. It takes no prior correlations."""
    table, covariance = bank.parameters, bank.structure.covariance
    model = models.GradedResponseModel(len(bank), int(bank.categories.max()), n_factors=len(covariance))
    model.set_parameters(
        discrimination=table["a"].to_numpy()[:, None] * bank.structure.directions,
        thresholds=table.select(r"^b\d$").to_numpy(),
    )
    model._is_fitted = True
    stop = cat.MaxSEStop(target)
    engine = cat.MCATEngine(model, "A-optimality", stop, initial_covariance=covariance, max_items=most, seed=1)
    thetas = np.random.default_rng(1).multivariate_normal(np.zeros(len(covariance)), covariance, examinees)
    began = time.process_time()
    tests = engine.run_batch_simulation(thetas)
    speed = examinees / (time.process_time() - began)
    errors = np.array([test.theta for test in tests]) - thetas
    return speed, float(np.mean([test.n_items_administered for test in tests])), float(np.sqrt(np.mean(errors**2)))

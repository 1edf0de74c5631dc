"""What the papers' names for their banks, conditions and statistics mean. N stands for a number."""

from stopwise.report.pages import forecasts

BABCOCK_WEISS = {
    "bank 1": "500 items, with difficulties spread evenly from -4 to 4.",
    "bank 2": "500 items, 150 spread evenly and the rest gathered around a difficulty of 0.",
    "bank 3": "100 items, with difficulties spread evenly from -4 to 4.",
    "bank 4": "100 items, half spread evenly and half gathered around a difficulty of 0.",
    "SE1": "Stop at a standard error of 0.385, which is a reliability of about 0.85.",
    "SE2": "Stop at a standard error of 0.315, which is a reliability of about 0.90.",
    "SE3": "Stop at a standard error of 0.22, which is a reliability of about 0.95.",
    "MI1": "Minimum information: stop when no unused item offers 0.2 at the estimate.",
    "MI2": "Minimum information: stop when no unused item offers 0.1 at the estimate.",
    "MI3": "Minimum information: stop when no unused item offers 0.01 at the estimate.",
    "MI_SE1": "Stop at a standard error of 0.315, or when no unused item offers information of 0.1.",
    "MI_SE2": "Stop at a standard error of 0.22, or when no unused item offers information of 0.01.",
    "DT1": "Delta theta: from item 11 on, stop when an answer moves the estimate by less than 0.05.",
    "DT2": "Delta theta: from item 11 on, stop when an answer moves the estimate by less than 0.02.",
    "SE2F": "A fixed length: the mean length of stopping at a standard error of 0.315 (SE2).",
    "MI2F": "A fixed length: the mean length of stopping at information below 0.1 (MI2).",
    "MI_SE1F": "A fixed length: the mean length of stopping at SE 0.315 or information 0.1 (MI_SE1).",
    "DT1F": "A fixed length: the mean length of stopping at a change below 0.05 (DT1).",
    "mean_length": "The mean number of items in a test.",
    "sd_length": "The standard deviation of the number of items.",
    "bias": "The mean of the estimate minus the true theta.",
    "rmse": "The root mean squared error of the estimate.",
}

TAI = {
    "high": "The high-information bank: 200 right-or-wrong items with slopes around 1.25.",
    "low": "The low-information bank: 200 right-or-wrong items with slopes around 0.8.",
    "polytomous stand-in": "100 made-up graded items, in place of the paper's real bank, which is not public.",
    **forecasts.METHODS,
    "theta N": "Examinees whose true theta is N.",
    "item N": "The forecast made after N answers, in a test of at most 20 items.",
    "N items": "A test of at most N items.",
    **forecasts.MEASURES,
    "length_reduction_pct": "The items that curtailment saves, as a percentage of the longest test.",
    "curtailed_pct": "The percentage of tests that curtailment ends.",
    "base_rate_pct": "The percentage of examinees who miss the target SE after 20 items.",
}

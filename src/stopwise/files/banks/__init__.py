"""Reading an item bank: find its table, name its rows and columns, then work out parameters, traits and wording.

List `bank`: A bank in the plain layout has a row per item. Any other column is an attribute.
    id: The item's name. Without it, items are numbered from 1.
    model: One of the models below. A bank may mix them.
    D: The scaling constant, 1 or 1.7. It is never guessed.
    a, b, c, d, b1, c1, a1: The model's parameters. Without a column, a = 1, c = 0 and d = 1. A row without any can be
        a pretest item.
    a_se, b_se, b1_se, c_se: Their standard errors, as `calibrate` writes them.
    calibrated_on: Checksums by which a study recognises the people of the calibration. They tell nothing of a person.
    text: The question. It is shown as plain text, unless the design chooses Markdown.
    options: The options in order, separated by `|`.
    key: The right option of a multiple-choice item: its text, its letter, or its place, as in `option 3`.
    reverse: `yes` or 1 if the first option is the highest category. In a column of 1 and -1, it is -1 that reverses.
    passage: The id of its passage.
    text_fr, options_fr: The wording in another language, here French.

List `model`: In these models, L(x) = 1 / (1 + exp(-x)), and slopes may be negative.
    logistic: With `a, b, c, d`: P(right) = c + (d - c) L(D a (θ - b)). `d` is also called `upper`.
    graded: With `a, b1, b2, ...`: P(X ≥ k) = L(D a (θ - `b_k`)).
    gpcm: With `a, b1, b2, ...`: log(P(k) / P(k - 1)) = D a (θ - `b_k`). It covers partial credit and rating scales.
    nominal: With `a1, c1, a2, c2, ...`: P(k) ∝ exp(D (`a_k` θ + `c_k`)), where both are 0 for the first category.
"""

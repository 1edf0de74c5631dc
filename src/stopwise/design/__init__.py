"""A design: its settings, the checks on them, and its files.

List `design file`: A design file is TOML, and never runs code. Its paths are relative to the file.
    format: 2. A file of format 1 still opens, with the meaning that it had.
    name: The test's name in addresses and exports, by which visits are matched. It is the file's name by default, and
        has up to 64 letters, digits, dots, dashes or underscores.
    [bank]: The bank's `file`, and how to read it.
    [test]: How items are chosen and scored, and when the test stops.
    [report]: The reporting scale.
    [delivery]: How the test is served.
    [exposure_fit]: Fitted exposure parameters. Stopwise writes these, and `compare --refit` fits them again.

List `report`: Without this table, scores are theta. In Python it is `scale=(mean, sd)`.
    mean, sd: The score of theta 0, and the points for each unit of theta. T-scores have 50 and 10.

List `exposure`: These methods keep items from being given too often.
    randomesque(size=5): One of that many best items, at random. Under a blueprint, they are those of the assembled
        test.
    progressive: A blend of chance and merit, which shifts toward merit until `max_items`.
    sympson_hetter(cap), eligibility(cap): Each item is open to an examinee with its own probability, fitted so that no
        item exceeds the cap in the design's `population`.
    eligibility(cap, bands=[-1, 0, 1]): The cap holds within each band of true theta between those points, and so
        overall too. `sympson_hetter` takes bands as well.
"""

"""The test page's own words, which a design may replace for each of its languages."""

LABELS = {
    # Before the first question.
    "timed": "You have {time}, counted from when you begin.",
    "final": "Each answer is final: you cannot go back to a question.",
    "skip_missing": "A skipped question is left out of the result.",
    "skip_wrong": "A skipped question counts as a wrong answer.",
    "begin": "Begin",
    # With each question.
    "question": "Question {position}",
    "passage": "Passage",
    "more": "Scroll for more",
    "time_left": "Time left: {time}",
    "next": "Next",
    "skip": "Skip",
    "confirm_skip": "Skip this question? No answer will be saved.",
    # When something goes wrong.
    "choose": "Choose an answer first.",
    "offline": "The connection was lost. Trying again…",
    "late": "The time ran out before your answer to question {position} arrived, so that answer does not count.",
    "answered": "Question {position} was already answered, perhaps in another window. Only that first answer counts.",
    "replaced": "This page was out of date. Please answer this question instead.",
    "invalid": "This link is not valid.",
    "unavailable": "This test cannot be taken on this page. Please tell the person who sent you the link.",
    # At the end.
    "finished": "Thank you",
    "finished_text": "You have finished. Your answers have been saved.",
    "time_up": "The time is up. The answers that arrived in time have been saved.",
    "incomplete": "The test ended before it was complete.",
    "above": "Your result: the cut score was reached.",
    "below": "Your result: the cut score was not reached.",
    "level": "Your result: {level} of the {cuts} cut scores reached.",
    "side": "Your result: {side}",
    "undecided": "Your result: no decision could be made.",
    "score": "Your score: {score} (standard error {se})",
    "continue": "Continue",
}

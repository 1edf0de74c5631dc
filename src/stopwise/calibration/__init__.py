"""From raw answers to item parameters, and the checks on them."""

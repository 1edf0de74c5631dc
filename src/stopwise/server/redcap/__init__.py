"""Results as REDCap imports them."""

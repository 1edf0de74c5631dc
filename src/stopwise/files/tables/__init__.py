"""Any file or frame as cells of text under a header, with an account of what was left out."""

"""What all reports are made of: sections, tables, figures and words."""

"""Reading an item bank: find its table, name its rows and columns, then work out parameters, traits and wording."""

"""What examinees are shown: texts, translations, Markdown, formulas and pictures."""

site_name: Stopwise
site_description: Computerized adaptive testing that knows when to stop
theme:
  font: false
  features: [content.code.copy]
markdown_extensions: [tables, pymdownx.superfences, pymdownx.highlight]
validation:
  anchors: warn
nav:
  - index.md
  - Guides:
      - guides/questionnaire.md
      - guides/exam.md
      - guides/methods-study.md
  - Recipes:
      - recipes/banks.md
      - recipes/answers.md
      - recipes/calibration.md
      - recipes/crosswalk.md
      - recipes/designs.md
      - recipes/rules.md
      - recipes/constraints.md
      - recipes/dependent-items.md
      - recipes/traits.md
      - recipes/tuning.md
      - recipes/studies.md
      - recipes/wording.md
      - recipes/deployment.md
      - recipes/links-and-results.md
      - recipes/score-reports.md
      - recipes/live-programme.md
      - recipes/safety.md
      - recipes/api.md
      - recipes/language-models.md
      - recipes/from-r.md
      - recipes/extending.md
      - recipes/report-sections.md
  - Reference:
      - reference/commands.md
      - reference/design-file.md
      - reference/columns.md
      - reference/python.md
  - Appendix:
      - appendix/methods.md
      - appendix/rules-compared.md
      - appendix/validation.md
      - appendix/benchmarks.md
  - architecture.md

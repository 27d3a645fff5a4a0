site_name: actboost
site_description: Label a few rows of a table, predict the rest, and prove how accurate that is.
strict: true
exclude_docs: |
  reference/*.py
  __pycache__/
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.footer, navigation.indexes, search.highlight]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
    - media: "(prefers-color-scheme: dark)"
      scheme: slate

markdown_extensions:
  - admonition
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 4

plugins:
  - search

extra_css: [tables.css]
nav:
  - Home: index.md
  - tutorial.md
  - goals.md
  - examples/index.md
  - Label:
      - how-to/page.md
      - how-to/notebook.md
      - how-to/terminal.md
      - how-to/spreadsheet.md
      - how-to/guesses.md
      - how-to/ask.md
      - how-to/team.md
      - how-to/revise.md
  - Reach a goal:
      - how-to/finish.md
      - how-to/find.md
      - how-to/count.md
      - how-to/compare.md
      - how-to/check.md
      - how-to/audit.md
      - how-to/weekly.md
      - how-to/optimise.md
  - Use the results:
      - how-to/results.md
      - how-to/ship.md
      - how-to/explain.md
      - how-to/drift.md
      - how-to/python.md
  - Other data:
      - how-to/numbers.md
      - how-to/tags.md
      - how-to/text.md
      - how-to/dask.md
  - Study:
      - how-to/simulate.md
      - how-to/diagnose.md
      - how-to/models.md
  - Reference:
      - reference/commands.md
      - reference/api.md
      - reference/files.md
      - reference/audit.md
      - reference/project-format.md
      - reference/glossary.md
  - Methods:
      - methods/engine.md
      - methods/proof.md
      - methods/sums.md
      - methods/audit.md
      - methods/guesses.md
      - methods/team.md
      - methods/tasks.md
      - methods/models.md
      - methods/paper.md
  - Benchmarks:
      - benchmarks/labels.md
      - benchmarks/find.md
      - benchmarks/check.md
      - benchmarks/goals.md
      - benchmarks/guesses.md
      - benchmarks/weeks.md
      - benchmarks/audit.md
      - benchmarks/team.md
      - benchmarks/tasks.md
      - benchmarks/text.md
      - benchmarks/speed.md
  - limits.md
  - architecture.md
  - contributing.md

site_name: tightsplit
site_description: The shortest prediction intervals that keep the conformal coverage guarantee

theme:
  name: material
  font: false
  features: [navigation.sections, toc.integrate, content.code.copy]

exclude_docs: "*.py"

validation:
  anchors: warn
  omitted_files: warn

markdown_extensions:
  - tables
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            show_root_heading: true
            show_source: false
            show_bases: false
            heading_level: 3
            merge_init_into_class: true
            docstring_options:
              warn_missing_types: false

nav:
  - Start: index.md
  - Which method do I need?: which-method.md
  - From MAPIE or crepes: migrating.md
  - Python:
      - intervals.md
      - own-model.md
      - ordinary-tables.md
      - split.md
      - shapes.md
      - settings.md
      - cross-conformal.md
      - online.md
      - forecasts.md
      - monitor.md
      - classification.md
      - decisions.md
      - several-targets.md
      - diagnostics.md
      - model-files.md
  - Command line:
      - cli.md
      - files.md
      - scale.md
  - The mathematics:
      - audit.md
      - balance.md
      - theory.md
      - paper.md
  - benchmarks.md
  - architecture.md
  - api.md

# Linters and the runner of the end-to-end tests. `make` creates it in .deps/dev.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - clang-tools=21.1.8
  - python=3.12
  - ruff=0.16.9
  - mypy=1.20.0
  - pytest=8
  - pytest-xdist=3
  - python-duckdb=1.5.1
  - openpyxl=3.1
  - fastavro=1
  - zstandard

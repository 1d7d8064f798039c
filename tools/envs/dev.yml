# Linters and the runner of the end-to-end tests. `make` creates it in .deps/dev.
channels:
  - conda-forge
  - nodefaults
dependencies:
  # From 22 on, clang-tidy skips system headers and takes half the time. It needs clang's own.
  - clang-tools=22.1.0
  - clang-22=22.1.5
  - python=3.12
  - ruff=0.16.9
  - mypy=1.20.0
  - pytest=8
  - pytest-xdist=3
  - python-duckdb=1.5.1
  - openpyxl=3.1
  - fastavro=1
  - zstandard

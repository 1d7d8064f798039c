# Pathway, the peer of `make bench` for incremental models. It needs older libraries than the other
# peers, so `make` creates it apart, in .deps/pathway, and adds the packages of pathway.txt.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pip

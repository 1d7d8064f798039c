# Other engines, for `make interop` and `make bench`. `make` creates it in .deps/peers, and adds
# the Python packages of peers.txt.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pip
  - openjdk=21
  - maven=3.9

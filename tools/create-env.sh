#!/usr/bin/env bash
# Usage: create-env.sh SPEC.yml PREFIX. Creates a conda environment, replacing any at PREFIX.
set -euo pipefail
spec=$1
prefix=$2

for candidate in micromamba mamba conda; do
  if command -v "$candidate" >/dev/null; then
    installer=$candidate
    break
  fi
done
if [[ -z ${installer:-} ]]; then
  cat >&2 <<'MESSAGE'
error: Podium gets its compiler and libraries through micromamba, mamba or conda, and none is on PATH.
  hint: install micromamba (one file, no root), open a new shell and run make again:
        https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html
MESSAGE
  exit 1
fi

echo "Creating $prefix from $spec with $installer" >&2
rm -rf "$prefix"
if [[ $installer == micromamba ]]; then
  micromamba create --yes --quiet --prefix "$prefix" --file "$spec"
else
  CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true \
    "$installer" env create --quiet --prefix "$prefix" --file "$spec"
fi

#!/usr/bin/env bash
# Usage: fetch-duckdb-header.sh PREFIX. Installs duckdb.h, which the libduckdb package
# leaves out, from DuckDB's own source package.
set -euo pipefail
prefix=$1
version=1.5.1
sha256=b370d1620a34a4538ef66524fcee9de8171fa263c701036a92bc0b4c1f2f9c6d

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
echo "duckdb==$version --hash=sha256:$sha256" >"$scratch/requirements.txt"
PATH="$prefix/bin:$PATH" "$prefix/bin/python" -m pip download --quiet --no-deps \
  --no-binary duckdb --require-hashes --requirement "$scratch/requirements.txt" --dest "$scratch"
tar --extract --to-stdout --file "$scratch/duckdb-$version.tar.gz" \
  "duckdb-$version/external/duckdb/src/include/duckdb.h" >"$scratch/duckdb.h"
mv "$scratch/duckdb.h" "$prefix/include/duckdb.h"

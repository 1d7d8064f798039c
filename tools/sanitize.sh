#!/usr/bin/env bash
# Usage: sanitize.sh address|thread BUILD JOBS. Builds and runs the tests that tests/sanitize/ lists
# for that preset. It fails if one does, or if any process that they start writes a report.
set -euo pipefail
cd "$(dirname "$0")/.."
preset=$1
build=$(realpath "$2")
jobs=$3

reports=$build/reports
rm -rf "$reports"
mkdir "$reports"
common="log_path=$reports/report"
common+=":external_symbolizer_path=$PWD/.deps/sanitize/bin/llvm-symbolizer-22"
export ASAN_OPTIONS=$common
export UBSAN_OPTIONS=$common:print_stacktrace=1
# The reports are judged at the end.
export TSAN_OPTIONS=$common:exitcode=0
export PODIUM=$build/podium

listed() { sed -n "s/^$1 //p" "tests/sanitize/$preset.txt"; }
mapfile -t layers < <(listed unit | grep . || find tests/unit -name '*_test.cc' -printf '%h\n' |
  cut -d/ -f1-4 | xargs -n 1 basename | sort -u)
mapfile -t tests < <(listed e2e)
cmake --build "$build" --parallel "$jobs" --target podium "${layers[@]/%/_test}"

status=0
ctest --test-dir "$build" --parallel "$jobs" --output-on-failure --no-tests=error \
  --tests-regex "^($(IFS='|' && echo "${layers[*]}"))\$" || status=1

# Unit tests abort on purpose, but the program must not.
export ASAN_OPTIONS+=:handle_abort=1 TSAN_OPTIONS+=:handle_abort=1
.deps/dev/bin/python -m pytest --quiet --numprocesses "$jobs" "${tests[@]/#/tests/e2e/}" || status=1

.deps/dev/bin/python tools/sanitizer_reports.py "$reports" || status=1
exit $status

#!/usr/bin/env bash
# Installs a wheel built here into a new environment with no extras, and uses it away from the checkout.
set -euo pipefail
cd "$(dirname "$0")/.."

work=$(mktemp -d)
trap 'chmod -R u+w "$work"; rm -rf "$work"' EXIT
.venv/bin/python -m build --wheel --outdir "$work/dist" . >/dev/null
"${PYTHON:-python3}" -m venv "$work/env"
"$work/env/bin/python" -m pip install --quiet "$work"/dist/*.whl

cd "$work"
axlebox="$work/env/bin/axlebox"
"$axlebox" demo
"$axlebox" simulate wagon --wdd-mm 3 --duration-s 40 -o wagon.csv
"$axlebox" diagnose wagon.csv --vehicle freight-wagon
"$axlebox" diagnose axlebox-demo/polygon.csv --model out-of-round
test -f env/lib/python*/site-packages/axlebox/py.typed

echo "A missing extra must print its install line:"
if "$axlebox" fleet serve --db axlebox-demo/fleet.db 2>message; then exit 1; fi
grep -F 'pip install ".[dashboard]"' message

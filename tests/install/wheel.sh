#!/usr/bin/env bash
# Installs the project as a user would, into a clean environment outside the checkout, and runs
# the demo there. The first argument is the Python to build with; "git" as the second installs
# the last commit by its URL in place of a wheel.
set -euo pipefail
project=$(cd "$(dirname "$0")/../.." && pwd)
python=$(cd "$(dirname "$1")" && pwd)/$(basename "$1")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

if [ "${2:-}" = git ]; then
    package=git+file://$project
else
    (cd "$project" && "$python" -m hatchling build --target wheel --directory "$scratch")
    package=$(echo "$scratch"/*.whl)
fi

cd "$scratch"
"$python" -m venv --without-pip env
"$python" -m pip --python env/bin/python install --quiet --no-compile \
    --constraint "$project/constraints.txt" "$package"

export PACENOTE_HOME=$scratch/home PYTHONWARNINGS=error::DeprecationWarning
env/bin/pacenote init demo
env/bin/pacenote --plugin-paths demo/library.py task start demo/task.yaml
env/bin/pacenote task report --out report.html
grep -q '</html>' report.html
# This imports every built-in plugin, and so needs every dependency that they name.
env/bin/pacenote plugin reference --built-in >reference.md

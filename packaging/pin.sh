#!/bin/sh
# Writes the requirements files from pyproject.toml. Needs uv; --upgrade moves to newer versions.
set -eu
cd "$(dirname "$0")/.."

pin() {
    uv pip compile --quiet --universal --generate-hashes --no-header --no-annotate \
        --python-version 3.11 pyproject.toml packaging/build.in "$@"
}

pin "$@" -o packaging/requirements.txt
pin "$@" -c packaging/requirements.txt --group dev -o packaging/requirements-dev.txt
pin "$@" -c packaging/requirements.txt --group installers -o packaging/requirements-installers.txt

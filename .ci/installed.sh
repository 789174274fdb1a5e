# Shared by the scripts that test an installed copy. They start in the checkout.
checkout=$PWD
python=$checkout/.venv/bin/python
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export FASTCOMMITTEE_DATA=${FASTCOMMITTEE_DATA:-$checkout/../shared/data}
unset PYTHONPATH

# requirements [EXTRA]
requirements() {
    local keys="['dependencies']"
    [ $# -eq 0 ] || keys="['optional-dependencies']['$1']"
    "$python" -c "import tomllib; print(*tomllib.load(open('pyproject.toml', 'rb'))['project']$keys)"
}

git_url() { echo "git+file://$checkout@$(git rev-parse HEAD)"; }

# install_into FOLDER PYTHON REQUIREMENT...
install_into() {
    "$2" -m venv "$1"
    "$1/bin/python" -m pip install --quiet "${@:3}"
}

# test_installed INTERPRETER... -- PYTEST_OPTION...
# Runs a copy of the tests, where the checkout's own package cannot be imported.
test_installed() {
    local interpreter=() folder
    while [ "$1" != -- ]; do interpreter+=("$1"); shift; done
    shift
    folder=$(mktemp -d -p "$scratch")
    cp -r "$checkout"/{tests,docs,examples,README.md,pyproject.toml} "$folder"
    (cd "$folder" && "${interpreter[@]}" -m pytest -q -p no:cacheprovider "$@")
}

# fit_committee INTERPRETER...
fit_committee() { (cd "$scratch" && "$@" "$checkout/.ci/fit_committee.py"); }

# isas INTERPRETER...
isas() { "$@" -c "from fastcommittee import kernels; print(*kernels.available_isas(), end='')"; }

# expect_isas NAMES INTERPRETER...
expect_isas() {
    local found
    found=$(cd "$scratch" && isas "${@:2}")
    echo "Instruction sets: $found"
    [ "$found" = "$1" ]
}

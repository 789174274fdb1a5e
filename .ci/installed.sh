# Shared by the scripts that test an installed copy. They start in the checkout.
checkout=$PWD
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export FASTCOMMITTEE_DATA=${FASTCOMMITTEE_DATA:-$checkout/../shared/data}
unset PYTHONPATH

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

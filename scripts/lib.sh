# shellcheck shell=bash
# Shared by the scripts and CI. Sets ROOT, the checkout, and CACHE, which outlives it.

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/cluster-sweeper
export SAM_CLI_TELEMETRY=0 AWS_EC2_METADATA_DISABLED=true CHECKPOINT_DISABLE=1 TFLINT_DISABLE_VERSION_CHECK=1

# step COMMAND...: runs the command under a heading that has the time so far.
step() {
    printf '\n==> [%d s] %s\n' "$SECONDS" "$*"
    "$@"
}

# install_program NAME [PACKAGE...]: unless the program is there, installs Debian's package of that name and the others.
install_program() {
    if ! command -v "$1" >/dev/null; then
        apt-get update -qq
        DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes --no-install-recommends "$@"
    fi
}

# install_venv NAME FILE: makes the virtual environment $CACHE/NAME satisfy scripts/FILE.
install_venv() {
    local venv=$CACHE/$1 wanted=$ROOT/scripts/$2 installed=$CACHE/$1/$2
    # A cached environment stops working when the Python that made it goes.
    if ! "$venv/bin/python" -c 'import pip' 2>/dev/null; then
        python3 -m venv --clear "$venv"
    fi
    if ! cmp -s "$wanted" "$installed"; then
        echo "Installing scripts/$2 into $venv" >&2
        "$venv/bin/python" -m pip install --quiet --requirement "$wanted" >&2
        cp "$wanted" "$installed"
    fi
}

# Puts Terraform, OpenTofu and their like in $CACHE/conda. Without micromamba it does nothing, and their checks are skipped.
install_conda_tools() {
    local wanted=$ROOT/scripts/requirements-conda.txt installed=$CACHE/conda/requirements-conda.txt
    if command -v micromamba >/dev/null && ! cmp -s "$wanted" "$installed"; then
        echo "Installing scripts/requirements-conda.txt into $CACHE/conda" >&2
        micromamba create --yes --quiet --prefix "$CACHE/conda" --channel conda-forge --file "$wanted" >&2
        cp "$wanted" "$installed"
    fi
}

# Builds the debug binaries, and prints the folder that holds them.
build_binaries() {
    cargo build --locked --bins --manifest-path "$ROOT/Cargo.toml" >&2 || return
    cargo metadata --no-deps --format-version 1 --manifest-path "$ROOT/Cargo.toml" |
        python3 -c 'import json, sys; print(json.load(sys.stdin)["target_directory"] + "/debug")'
}

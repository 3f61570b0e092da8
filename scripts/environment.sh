# Sourced by the other scripts. Installs the project, with the extras in $1, into a virtual environment in the checkout.
root=$(cd "$(dirname "$0")/.." && pwd)
venv="$root/.venv"
installed="$venv/installed$1"
if ! cmp -s "$root/pyproject.toml" "$installed"; then
    echo "Setting up $venv" >&2
    "${PYTHON:-python3}" -m venv "$venv"
    "$venv/bin/python" -m pip install --quiet --no-compile --disable-pip-version-check --editable "$root$1"
    cp "$root/pyproject.toml" "$installed"
fi
PATH="$venv/bin:$PATH"
unset PYTHONDONTWRITEBYTECODE  # or each process that a test starts would parse NumPy and Numba anew

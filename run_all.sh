#!/usr/bin/env bash
# Sets up .venv if needed, then rebuilds the paper. ./run_all.sh --help lists the options.
set -eo pipefail

root="$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)"
python="${LATENTLAW_PYTHON:-$root/.venv/bin/python}"

# Installs a lock file into .venv, unless this very file is installed there already.
install() {
    local lock="$root/$1" stamp="$root/.venv/$1.installed" wanted
    [ -z "${LATENTLAW_PYTHON:-}" ] || return 0
    wanted="$(echo "$root"; cat "$lock" "$root/pyproject.toml")"
    [ "$wanted" != "$(cat "$stamp" 2>/dev/null)" ] || return 0
    if [ ! -x "$python" ]; then
        if ! python3 -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then
            echo "latentlaw needs Python 3.11 or newer as python3." >&2
            exit 1
        fi
        python3 -m venv "$root/.venv"
    fi
    echo "Installing $1 into .venv; this takes a few minutes, once."
    "$python" -m pip install --quiet --requirement "$lock" --editable "$root"
    echo "$wanted" > "$stamp"
}

install requirements.lock
export JUPYTER_PREFER_ENV_PATH=1

case "${1:-}" in
test)
    shift
    cd "$root"
    "$python" -m ruff check .
    "$python" -m ruff format --check .
    "$python" -m mypy
    exec "$python" -m pytest --numprocesses auto --maxprocesses 4 --dist loadscope \
        --nbval --nbval-current-env tests notebooks "$@"
    ;;
lab)
    shift
    cd "$root"
    # Lab's terminal gets this PATH, which its default login shell could reset.
    PATH="$("$python" -c 'import sysconfig; print(sysconfig.get_path("scripts"))'):$PATH"
    exec "$python" -m jupyterlab --LabApp.default_url=/lab/tree/notebooks/00_start.ipynb \
        --ServerApp.terminado_settings="shell_command=${SHELL:-bash}" \
        --ContentsManager.hide_globs={'[0-9][0-9]_*.py',jupytext.toml,__pycache__} "$@"
    ;;
bench)
    shift
    case "${1:-}" in
    width | budget | notebooks | profiles | smooth | generated | hidden | recordings | circuit) ;;
    readings | recipe) ;;
    *) install requirements-bench.lock ;;
    esac
    exec "$python" "$root/tests/benchmarks" "$@"
    ;;
refresh | sweeps)
    exec "$python" -m latentlaw.companion.commands "$root" --command "$@"
    ;;
*)
    exec "$python" -m latentlaw.companion.commands "$root" "$@"
    ;;
esac

# Sourced by the other scripts: enters a Python environment, making .venv if none is active, and installs gemscopy.
# That is a build of this checkout, or the file that GEMSCOPY_WHEEL names.
# With PIP_NO_INDEX=1 nothing is downloaded, and the build uses the Triton and ninja that are there.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

has() { python -c "import importlib.util, sys; sys.exit(importlib.util.find_spec('$1') is None)"; }

fetch() { [ -n "${PIP_NO_INDEX:-}" ] || python -m pip install --quiet "$@"; }

# Installs a dependency group of pyproject.toml.
fetch_group() { fetch "pip>=25.1" && fetch --group "$root/pyproject.toml:$1"; }

in_environment() { [ -n "${CONDA_PREFIX:-}" ] || python -c "import sys; sys.exit(sys.prefix == sys.base_prefix)" 2>/dev/null; }

activation=
if ! in_environment; then
  if [ ! -e "$root/.venv/bin/activate" ]; then
    echo "gemscopy: making a virtual environment in $root/.venv"
    # A torch that is already installed is used, not downloaded again.
    if python3 -c "import torch" 2>/dev/null; then shared=--system-site-packages; fi
    python3 -m venv ${shared:-} "$root/.venv"
  fi
  source "$root/.venv/bin/activate"
  activation="source $(printf %q "$root/.venv/bin/activate")"
fi

# For the end of a script.
say_how_to_activate() { [ -z "$activation" ] || printf '\nTo use gemscopy in this shell:\n  %s\n' "$activation"; }

if ! has torch && [ -z "${PIP_NO_INDEX:-}" ]; then
  echo "gemscopy: installing torch, a download of about 3 GB"
  python -m pip install "torch>=2.11"
fi
has numpy || fetch numpy

if [ -n "${GEMSCOPY_WHEEL:-}" ]; then
  python -m pip install --quiet --force-reinstall --no-deps "$GEMSCOPY_WHEEL"
  return
fi

if [ -z "${TORCH_CUDA_ARCH_LIST:-}" ] && (cd "$root" && python -c "
import sys, build_support.architectures as choice
sys.exit(bool(choice.present_capabilities()))"); then
  echo "gemscopy: no GPU found, so this builds only for 8.0, and its PTX for later GPUs"
  export TORCH_CUDA_ARCH_LIST=8.0+PTX
fi
[ -n "${PIP_NO_INDEX:-}" ] || echo "gemscopy: the build fetches Triton and ninja, about 0.2 GB unless pip has them cached"
echo "gemscopy: building and installing; the first time takes some minutes"
# pip shows a build's output only with all of its own, so the rest is kept for a failure.
mkdir -p "$root/build"
python -m pip install --verbose --no-deps ${PIP_NO_INDEX:+--no-build-isolation} "$root" 2>&1 |
  tee "$root/build/install.log" | sed --unbuffered --quiet 's/^ *\(gemscopy: \)/\1/p' ||
  { tail --lines 60 "$root/build/install.log" >&2 && exit 1; }

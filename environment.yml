# conda env create -f environment.yml && conda activate latentlaw
# To make run_all.sh use it instead of .venv: export LATENTLAW_PYTHON="$CONDA_PREFIX/bin/python"
name: latentlaw
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - pip
  - pip:
      # jupyterlab, jupytext, papermill, torch, torchdiffeq, numpy, matplotlib, nbval and the rest
      - --requirement requirements.lock
      - --editable .

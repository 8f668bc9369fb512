"""What the notebooks and `run_all.sh` share: parameters, studies, tables and figures."""

"""Run one benchmark, print its table, and with --publish put it in data/results.json."""

import argparse
import importlib
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
NAMES = ("step", "converged", "width", "budget", "notebooks", "profiles", "smooth", "gpu")
NAMES += ("generated", "hidden", "readings", "recipe")
NEEDS = {"odebench": "FILE", "recordings": "FOLDER", "circuit": "FOLDER"}
"""The benchmarks on public data, and what each must be given."""

SYSTEMS = ("copernicus", "newton", "schrodinger", "pauli")

if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="./run_all.sh bench", description=__doc__)
    parser.add_argument("name", nargs="?", default="step", choices=(*NAMES, *NEEDS, *SYSTEMS))
    parser.add_argument("options", nargs="*", help="data, systems, profiles, or seeds")
    parser.add_argument("--publish", action="store_true")
    args = parser.parse_args()
    if args.name in SYSTEMS:
        args.name, args.options = "step", [args.name, *args.options]
    if args.name in NEEDS and not (args.options and Path(args.options[0]).exists()):
        parser.error(f"{args.name} needs the {NEEDS[args.name]} that docs/results.md describes")
    if args.publish and args.options[args.name in NEEDS :]:
        parser.error("only a benchmark with its default options can be published")
    # The step benchmark sets up its single core before anything else is imported.
    table, facts = importlib.import_module(args.name).measure(ROOT, *args.options)
    print(table.markdown())

    from latentlaw.companion import publishing
    from latentlaw.support import provenance

    if args.publish:
        origin = {"machine": provenance.machine(), "versions": provenance.versions()}
        publishing.update(ROOT, {f"bench_{args.name}": origin | vars(table) | facts})

"""What `run_all.sh` does once its environment exists: run the notebooks through papermill."""

import argparse
import difflib
import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import jupytext
import nbformat

from latentlaw import runs, workers
from latentlaw.companion import report
from latentlaw.paper import CASES, PROFILES, RECIPES

TABLE = "07_table1"
RECORDINGS = ("real_sky", "your_data")


def execute(source: Path, target: Path, parameters: dict[str, str], stream: bool) -> None:
    """Run the `.py` half of a pair, and leave the executed notebook at `target`."""
    target.parent.mkdir(parents=True, exist_ok=True)
    command = [sys.executable, "-m", "papermill", "-", str(target), "--no-progress-bar"]
    command += ["--log-level", "ERROR", *(["--stdout-file", "-"] if stream else [])]
    for name, value in parameters.items():
        command += ["--parameters_raw", name, value]
    notebook = nbformat.writes(jupytext.read(source))
    environment = os.environ | {"PYTHONUNBUFFERED": "1", "PYTHONUTF8": "1", "OMP_NUM_THREADS": "1"}
    done = subprocess.run(
        command, input=notebook, encoding="utf-8", stderr=subprocess.PIPE, env=environment
    )
    if done.returncode:
        cause = "\n".join(done.stderr.strip().splitlines()[-12:])
        raise SystemExit(f"{cause}\n\n{source.stem} failed; see {target}. Rerunning resumes.")


def refresh(sources: list[Path], scratch: Path) -> None:
    """Re-execute notebooks with their defaults, and store those outputs beside the sources."""

    def store(source: Path) -> None:
        print(f"Refreshing {source.stem}", flush=True)
        execute(source, scratch / f"{source.stem}.ipynb", {}, stream=False)
        executed = nbformat.read(scratch / f"{source.stem}.ipynb", as_version=4)
        executed.metadata = {"kernelspec": executed.metadata.kernelspec}
        for number, cell in enumerate(executed.cells):
            cell.metadata = {"tags": cell.metadata.tags} if cell.metadata.get("tags") else {}
            cell.id = f"cell-{number}"
        runs.write_text(source.with_suffix(".ipynb"), nbformat.writes(executed) + "\n")

    with ThreadPoolExecutor(min(4, workers.cores())) as pool:
        list(pool.map(store, sources))


def publish(root: Path, out: Path, sources: list[Path]) -> None:
    results = report.gather(out)
    if missing := [name for name in (*CASES, *RECORDINGS) if not (out / "weights" / name).exists()]:
        raise SystemExit(f"cannot publish: {out} has no results for {', '.join(missing)}")
    if len(origins := report.provenance(results)) > 1:
        raise SystemExit(
            "cannot publish rows made with different parameters:\n" + "\n".join(origins)
        )
    for source, target in (
        (out / "weights", root / "data/weights"),
        (out / "figures", root / "figures"),
    ):
        shutil.rmtree(target, ignore_errors=True)
        shutil.copytree(source, target)
    shutil.copy(out / "results.json", root / "data")
    refresh(sources, out / "published")


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="./run_all.sh",
        description="Train from scratch, and rebuild every figure and Table 1.",
        epilog="Other commands: test [--slow], lab, bench, refresh.",
    )
    add = parser.add_argument
    add("root", type=Path, help=argparse.SUPPRESS)
    add("--profile", choices=PROFILES, default="standard")
    add("--only", action="append", metavar="NOTEBOOK", help="such as 05, pauli or 05_pauli")
    add("--device", choices=("auto", "cpu", "cuda"), default="auto")
    add("--seed", type=int, default=0)
    add("--out", type=Path, metavar="DIR", help="default: runs/PROFILE")
    add("--fresh", action="store_true", help="train again instead of resuming")
    add("--publish", action="store_true", help="make this run the committed one")
    add("--refresh", action="store_true", help=argparse.SUPPRESS)
    return parser.parse_args()


def _selected(sources: list[Path], names: list[str] | None) -> list[Path]:
    known = {alias: path for path in sources for alias in (path.stem, *path.stem.split("_", 1))}
    for name in names or []:
        if Path(name).stem not in known:
            nearest = difflib.get_close_matches(name, known, n=1, cutoff=0)[0]
            raise SystemExit(f"no notebook is called {name!r}; did you mean {known[nearest].stem}?")
    return sorted({known[Path(name).stem] for name in names}) if names else sources


def main() -> None:
    args = _arguments()
    sources = sorted(args.root.glob("notebooks/[0-9]*.py"))
    chosen, profile = _selected(sources, args.only), PROFILES[args.profile]
    out = (args.out or args.root / "runs" / args.profile).resolve()
    if args.refresh:
        return refresh(chosen, args.root / "runs" / "refresh")
    try:
        workers.choose_device(args.device)
    except ValueError as error:
        raise SystemExit(str(error)) from None
    if (out / "run_all.sh").exists():
        raise SystemExit("--out would overwrite committed files; name another folder, or --publish")
    if args.fresh:
        for pattern in ("[0-9a-f]" * 16 + suffix for suffix in (".pt", ".fit")):
            for path in out.glob(f"checkpoints/{pattern}"):
                path.unlink()

    cores, began = workers.cores(), time.monotonic()
    shares = ", ".join(f"{RECIPES[name]} {share:.1%}" for name, share in profile.shares.items())
    print(f"Profile {args.profile}; share of each recipe's epochs: {shares}.")
    minutes = profile.minutes * len(chosen) / len(sources) / min(cores, 8)
    print(
        f"Expect about {minutes:.0f} minutes on {cores} cores. Interrupt freely: rerunning resumes."
    )
    parameters = {
        "profile": args.profile,
        "device": args.device,
        "seed": str(args.seed),
        "out": str(out),
    }
    together = profile.count is not None  # small runs train in one process each

    def run(source: Path) -> None:
        print(f"\n== {source.stem} ({(time.monotonic() - began) / 60:.1f} minutes in)", flush=True)
        execute(source, out / "notebooks" / f"{source.stem}.ipynb", parameters, stream=not together)

    others = [source for source in chosen if source.stem != TABLE]
    with ThreadPoolExecutor(cores) as pool:
        list((pool.map if together else map)(run, others))
    run(args.root / "notebooks" / f"{TABLE}.py")
    if args.publish:
        publish(args.root, out, sources)
    results = report.gather(out)
    print(f"\n{report.details(results)}\n\nTable 1\n{report.table1(results)}\n")
    print(f"Done in {(time.monotonic() - began) / 60:.1f} minutes. Files are in {out}:")
    print("figures/, notebooks/, weights/ and results.json")


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        raise SystemExit("\nInterrupted. The same command resumes.") from None

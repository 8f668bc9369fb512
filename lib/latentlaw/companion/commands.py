"""What `run_all.sh` does once its environment exists."""

import argparse
import difflib
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from latentlaw.companion import publishing, table1
from latentlaw.companion.execution import execute, refresh, require_defaults, require_refreshable
from latentlaw.companion.notebook import Run, require_scratch
from latentlaw.companion.paper import PROFILES, RECIPES
from latentlaw.networks.devices import choose_device
from latentlaw.support import files, workers

START, TABLE, ROBUSTNESS = "00_start", "07_table1", "11_robustness"
CHECKPOINTS = [f"checkpoints/{'[0-9a-f]' * 16}.{suffix}" for suffix in ("pt", "fit")]


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="./run_all.sh",
        description="Train from scratch, and rebuild every figure and Table 1.",
        epilog="Other commands: sweeps, test [--slow], lab, bench, refresh.",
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
    add("--command", choices=("refresh", "sweeps"), help=argparse.SUPPRESS)
    return parser.parse_args()


def _selected(sources: list[Path], names: list[str] | None) -> list[Path]:
    known = {alias: path for path in sources for alias in (path.stem, *path.stem.split("_", 1))}
    for name in names or []:
        if Path(name).stem not in known:
            nearest = difflib.get_close_matches(name, known, n=1, cutoff=0)[0]
            raise SystemExit(f"no notebook is called {name!r}; did you mean {known[nearest].stem}?")
    return sorted({known[Path(name).stem] for name in names}) if names else sources


def _check_notebooks(args: argparse.Namespace, sources: list[Path], chosen: list[Path]) -> None:
    """Before hours of work, rather than after."""
    if args.command == "sweeps":
        sources = chosen = [source for source in sources if source.stem == ROBUSTNESS]
    if args.command == "refresh" or args.publish:
        for source in chosen if args.command else sources:
            require_refreshable(source)
    for source in chosen:
        require_defaults(source, ["out"] if args.command else ["profile", "device", "seed", "out"])


def _notebooks(
    args: argparse.Namespace, out: Path, sources: list[Path], chosen: list[Path]
) -> None:
    profile, cores, began = PROFILES[args.profile], workers.cores(), time.monotonic()
    shares = ", ".join(f"{RECIPES[name]} {share:.1%}" for name, share in profile.shares.items())
    print(f"Profile {args.profile}; share of each recipe's epochs: {shares}.")
    minutes = profile.minutes * len(chosen) / len(sources) / min(cores, 8)
    print(
        f"Expect about {minutes:.0f} minutes on {cores} cores. Interrupt freely: rerunning resumes."
    )
    print("A first run also compiles its kernels, for about a minute.")
    parameters = {
        "profile": args.profile,
        "device": args.device,
        "seed": str(args.seed),
        "out": str(out),
    }
    # On a GPU, each notebook would need its own context.
    together = 1 if args.device == "cuda" else min(cores, profile.together)

    def run(source: Path) -> None:
        print(f"\n== {source.stem} ({(time.monotonic() - began) / 60:.1f} minutes in)", flush=True)
        execute(
            source, out / "notebooks" / f"{source.stem}.ipynb", parameters, stream=together == 1
        )

    others = [source for source in chosen if source.stem not in (START, TABLE)]
    with ThreadPoolExecutor(together) as pool:
        list((pool.map if together > 1 else map)(run, others))
    run(args.root / "notebooks" / f"{TABLE}.py")
    if args.publish:
        publishing.publish_run(args.root, out)
        refresh(sources, out / "published")
    results = table1.gather(out)
    print(f"\n{table1.details(results)}\n\nTable 1\n{table1.table1(results)}\n")
    remarks = [table1.reproduced(results), Run(args.profile).caveat]
    print(*table1.origins(results), *filter(None, remarks), sep="\n")
    print(f"Done in {(time.monotonic() - began) / 60:.1f} minutes. Files are in {out}:")
    print("figures/, notebooks/, weights/ and results.json")


def _sweeps(args: argparse.Namespace, out: Path) -> None:
    from latentlaw.companion.robustness.sweep import sweep  # PySINDy is slow to import

    source, data = args.root / "notebooks" / f"{ROBUSTNESS}.py", args.root / "data"
    print(f"Expect about {75 / workers.cores():.0f} minutes. Rerunning resumes.", flush=True)
    seed = files.read_json(data / "results.json")["seed"]
    pool: Any = workers.processes()
    try:
        section = {"sweeps": sweep(out / "trials", data / "weights", seed, pool)}
    except BaseException:
        pool.shutdown(kill_workers=True)  # or it would work through its queue before exiting
        raise
    files.write_json(out / "sweeps.json", section)
    parameters = {"sweeps": str(out / "sweeps.json"), "out": str(out)}
    execute(source, out / "notebooks" / f"{ROBUSTNESS}.ipynb", parameters, stream=True)
    if args.publish:
        publishing.copy(out / "figures", args.root / "figures")
        publishing.update(args.root, section)
        refresh([source], out / "published")
    print(f"Files are in {out}: figures/, notebooks/ and sweeps.json")


def main() -> None:
    args = _arguments()
    sources = sorted(args.root.glob("notebooks/[0-9]*.py"))
    chosen = _selected(sources, args.only)
    _check_notebooks(args, sources, chosen)
    out = (args.out or args.root / "runs" / (args.command or args.profile)).resolve()
    try:
        choose_device(args.device)
        require_scratch(out)
    except ValueError as error:
        raise SystemExit(str(error)) from None
    out.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(out / ".lock").acquire(timeout=0)
    except Timeout:
        raise SystemExit(f"another run is writing to {out}; wait for it, or pass --out") from None
    with lock:
        files.discard_partial(out)
        finished = ["trials/*-*-*-*.json"] if args.command == "sweeps" else CHECKPOINTS
        for path in [path for pattern in finished if args.fresh for path in out.glob(pattern)]:
            path.unlink()
        if args.command == "refresh":
            publishing.update(args.root, {})
            refresh(chosen, out)
        elif args.command == "sweeps":
            _sweeps(args, out)
        else:
            _notebooks(args, out, sources, chosen)


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        raise SystemExit("\nInterrupted. The same command resumes.") from None
    except OSError as error:
        raise SystemExit(f"{error}\nFinished work is kept, and the same command resumes.") from None

"""Runs other projects' tests under Tilekern, and refreshes their rows in docs/compatibility.md."""

import argparse
import importlib.util
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.libraries import table
from tests.libraries.inputs.journal import Journal
from tests.libraries.running import Limits, Sample, run
from tests.libraries.suites import SUITES, Checkout, Imports

NO_DRIVER = "Found no NVIDIA driver"
ASK_FOR_THE_GPU = "import triton; d = triton.runtime.driver.active; print(d.utils.get_device_properties(0)['name'])"


def journals(folder: Path) -> tuple[Journal, Journal]:
    return Journal(folder / "tilekern.jsonl"), Journal(folder / "triton.jsonl")


def measure(suite: Checkout | Imports, device: str, sample: Sample, limits: Limits, folder: Path) -> None:
    on_gpu, imports = device in ("cuda", "hip"), isinstance(suite, Imports)
    ask = [sys.executable, "-m", "tilekern", "--device", device, "-c", ASK_FOR_THE_GPU]
    name = subprocess.check_output(ask, text=True).partition(" (")[0].strip() if on_gpu else f"`{device}`"
    about = {"version": suite.version, "device": name, "files": sample.files, "one_config": sample.one_config}
    folder.mkdir(parents=True, exist_ok=True)
    if (file := folder / "about.json").exists() and json.loads(file.read_text()) != about:
        sys.exit(f"{folder} is of another kind of run: {file.read_text()}")
    file.write_text(json.dumps(about))

    ours, theirs = journals(folder)
    # Triton needs a GPU for all but imports.
    both = ours, theirs if importlib.util.find_spec("triton") and (on_gpu or imports) else None
    # A package's imports depend on whether PyTorch sees a GPU, so that is left as it is under Triton.
    run(suite, ["--device", device, *["--no-stand-in"] * imports], sample, limits, both)
    # Some modules hear from Tilekern's driver that there is a GPU, and then ask PyTorch about it.
    if imports and (asking := [case for case, outcome in ours.read().items() if case and NO_DRIVER in outcome.details]):
        run(suite, ["--device", device], sample, limits, both, asking)


def report(suite: Checkout | Imports, folder: Path, details: bool) -> str | None:
    """Prints the cases that are lost, and gives the row, unless no case came to an end."""
    ours, theirs = (each.read() for each in journals(folder))
    if "" not in ours or all(outcome.status in ("collected", "started") for outcome in ours.values()):
        return None
    lost = table.lost_cases(ours, theirs)
    for case in lost:
        print(f"{ours[case].status}: {case}", *[ours[case].details] * details, sep="\n")
    return table.row(suite, json.loads((folder / "about.json").read_text()), ours, lost)


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m tests.libraries", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"{', '.join(SUITES)}; by default all that are here")
    parser.add_argument("--device", default="cuda", help="cuda, hip, cpu or sim:TARGET")
    parser.add_argument("--each", type=int, metavar="N", help="draw at most N cases of each test")
    parser.add_argument("--files", type=int, metavar="N", help="draw N of the suite's files")
    parser.add_argument("--one-config", action="store_true", help="let each autotuner draw a config, and time none")
    parser.add_argument("--seconds", type=float, help="end each suite after this time; the cases run in random order")
    parser.add_argument("--seconds-for-a-case", type=int, default=300, metavar="SECONDS")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), metavar="N")
    parser.add_argument("-k", default="", metavar="EXPRESSION", help="as for pytest; the page is then left alone")
    parser.add_argument("--details", action="store_true", help="print why each case failed")
    parser.add_argument("--page", type=Path, default=table.PAGE, help="the page that holds the table")
    kept = parser.add_mutually_exclusive_group()
    kept.add_argument("--keep", type=Path, metavar="FOLDER", help="keep the outcomes, and go on from those kept")
    kept.add_argument("--from", type=Path, metavar="FOLDER", dest="kept", help="run nothing, and use those kept")
    options = parser.parse_args()
    if unknown := set(options.names) - SUITES.keys():
        parser.error(f"unknown library {min(unknown)}: the names are {', '.join(SUITES)}")
    return options


def refresh(options: argparse.Namespace, outcomes: Path) -> int:
    status = 0
    sample = Sample(options.each, options.files, options.k, options.one_config)
    limits = Limits(options.seconds, options.seconds_for_a_case, options.jobs)
    for name in options.names or SUITES:
        suite, folder = SUITES[name], outcomes / name
        if needed := (not folder.is_dir() and f"the folder {folder}" if options.kept else suite.missing()):
            print(f"{name} needs {needed}", file=sys.stderr)
            status |= name in options.names
            continue
        if not options.kept:
            measure(suite, options.device, sample, limits, folder)
        if (row := report(suite, folder, options.details)) is None:
            log = (folder / "tilekern.log").read_text()[-3000:]
            print(f"no case of {name} came to an end:\n{log}", file=sys.stderr)
            status = 1
            continue
        print(row, flush=True)
        if not options.k:
            options.page.write_text(table.with_row(options.page.read_text(), row))
    return status


if __name__ == "__main__":
    options = parse()
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(refresh(options, options.kept or options.keep or Path(scratch)))

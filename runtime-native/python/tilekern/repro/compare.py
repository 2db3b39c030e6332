"""python -m tilekern compare: one repro on the interpreter, on the GPU and on Triton, and who disagrees."""

from __future__ import annotations

import argparse
import contextlib
import json
import re
import sys
from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import partial
from itertools import combinations

from tilekern.repro import arrays, tools
from tilekern.repro.runners import Result, run_on_tilekern, script_of, triton_worker
from tilekern.repro.tools import CommandError, Json, counted, printable

INTERPRETER = "interpreter"


@dataclass
class Party:
    name: str
    runs: list[Result]

    @property
    def first(self) -> Result:
        return self.runs[0]


def parse(arguments: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m tilekern compare", description=__doc__)
    parser.add_argument("input", metavar="INPUT", help="a .tk.json repro, a link, a .py file, or - for standard input")
    parser.add_argument("--device", action="append", help="as for tkrun, and may be repeated; the first GPU by default")
    parser.add_argument("--python", action="append", metavar="PATH", help="use this Python's Triton; may be repeated")
    parser.add_argument("--no-triton", action="store_true", help="run only Tilekern, which needs no consent")
    parser.add_argument("--trust", action="store_true", help="hand the repro's source to CPython without asking")
    parser.add_argument("--repeat", type=int, default=3, metavar="N", help="runs on each but the interpreter; 3")
    parser.add_argument("--deadline", type=tools.positive, default=120, metavar="SECONDS", help="for each run; 120")
    parser.add_argument("--json", action="store_true", help="print one JSON document")
    tools.choice_arguments(parser)
    options = parser.parse_args(arguments)
    if options.repeat < 1:
        parser.error("--repeat must be at least 1")
    return options


def ask_consent(script: str, reads_standard_input: bool) -> None:
    # Long data would push the code off the screen.
    print(printable(re.sub(r'(?<=decoded\(")[A-Za-z0-9+/=]{200,}', "...", script)), file=sys.stderr)
    print("Triton runs in CPython, where the code above can do anything that you can.", file=sys.stderr)
    if reads_standard_input or not sys.stdin.isatty():
        raise CommandError("nothing was run: read the code, then add --trust; or add --no-triton")
    print("Run it? [y/N] ", end="", file=sys.stderr, flush=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise CommandError("nothing was run; --no-triton compares Tilekern's devices alone")


def repeated(run: Callable[[], Result], count: int) -> list[Result]:
    results = [run()]
    while len(results) < count and results[-1].ran:
        results.append(run())
    return results


def run_everywhere(repro: str, script: str | None, options: argparse.Namespace) -> list[Party]:
    listing = tools.require(tools.tkrun(["devices"]))
    gpu = next((device for device in listing["devices"] if device["gpu"]), None)
    with contextlib.ExitStack() as stack:
        # They import PyTorch meanwhile.
        pythons = [] if script is None else options.python or [sys.executable]
        workers = [stack.enter_context(triton_worker(python)) for python in pythons]
        # A kernel that asks about its target must get the GPU's answer.
        target = gpu["target"] if gpu and not options.device else ""
        parties = [Party(INTERPRETER, [run_on_tilekern(repro, "cpu", options.deadline, target)])]
        for device in options.device or ([gpu["name"]] if gpu else []):
            runs = repeated(partial(run_on_tilekern, repro, device, options.deadline), options.repeat)
            parties.append(Party(f"tilekern {device}", runs))
        if len(parties) == 1:
            parties.append(Party("tilekern gpu", [Result("unavailable", listing["gpu_problem"])]))
        for worker in workers:
            runs = repeated(partial(worker.run, script or "", options.deadline), options.repeat)
            name = worker.facts.get("compiler", "triton")
            parties.append(Party(f"{name} ({worker.python})" if len(workers) > 1 else name, runs))
    return parties


def differences(left: Result, right: Result, outputs: list[Json], exactly: bool = False) -> list[Json]:
    found = []
    for output in outputs:
        tolerance = (0, 0) if exactly else (output["rtol"], output["atol"])
        if difference := arrays.difference(left.read(output), right.read(output), *tolerance):
            found.append({"output": output["name"], **asdict(difference)})
    return found


def instability(party: Party, outputs: list[Json]) -> Json | None:
    """The first run that is not like the first: beyond the tolerances if there is one, else in any bit."""
    for exactly in (False, True):
        for number, run in enumerate(party.runs[1:], 2):
            found = differences(run, party.first, outputs, exactly) if run.ran else []
            if found or run.outcome != party.first.outcome:
                return {"run": number, "outcome": run.outcome, "within_tolerance": exactly, "differences": found}
    return None


def conclusion(
    present: list[Party], disagreements: list[Json], unstable: list[str], compared: bool
) -> tuple[list[str], str]:
    """Who is wrong, and a sentence. The repro's checks decide; without them, the largest group that agrees."""
    apart = {frozenset(item["between"]) for item in disagreements}
    ran = [party for party in present if party.first.ran]
    right = [party.name for party in ran if party.first.outcome != "differs" and party.name not in unstable]
    groups = [[other for other in right if frozenset((name, other)) not in apart] for name in right]
    best = max(groups, key=len, default=[])
    tied = any(len(group) == len(best) and group != best for group in groups)
    wrong = [party.name for party in present if party.name not in (right if tied else best)]
    if tied:
        return wrong, f"{' and '.join(right)} disagree, and no check or majority says who is right"
    if not best:
        agree = len(ran) == len(present) > 1 and not disagreements and not unstable
        return wrong, "all agree, but fail the repro's checks: suspect the kernel" if agree else "it fails everywhere"
    agreement = f"{' and '.join(best)} {'agree' if compared else 'run'}" if len(best) > 1 else f"{best[0]} passes"
    if not wrong:
        return wrong, agreement if len(best) > 1 else f"only {best[0]} could run it, so nothing was compared"
    return wrong, f"{' and '.join(wrong)} {'is' if len(wrong) == 1 else 'are'} wrong; {agreement}"


def judge(parties: list[Party]) -> Json:
    present = [party for party in parties if party.first.outcome != "unavailable"]
    ran = [party for party in present if party.first.ran]
    outputs = next((party.first.outputs for party in ran if party.first.outputs), [])
    disagreements = [
        {"between": [later.name, earlier.name], **found}
        for earlier, later in combinations(ran, 2)
        for found in differences(later.first, earlier.first, outputs)
    ]
    varying = {party.name: found for party in ran if (found := instability(party, outputs))}
    unstable = [name for name, found in varying.items() if not found["within_tolerance"]]
    wrong, sentence = conclusion(present, disagreements, unstable, bool(outputs))
    runners = [
        {
            "name": party.name,
            "device": party.first.device,
            "outcome": party.first.outcome,
            "message": party.first.message,
            "runs": len(party.runs),
            "varies": varying.get(party.name),
        }
        for party in parties
    ]
    return {"runners": runners, "disagreements": disagreements, "wrong": wrong, "verdict": sentence}


def describe(found: Json) -> str:
    left, right = found["values"]
    return (
        f"{found['output']} differs in {found['count']:,} of {counted(found['total'], 'element')}, by up to "
        f"{found['largest']:.4g}; first at {list(found['index'])}: {left:.9g} against {right:.9g}"
    )


def render(report: Json) -> str:
    outcomes = {"matches": "checks hold", "differs": "a check fails", "not checked": "ran"}
    width = max(len(runner["name"]) for runner in report["runners"])
    lines = []
    for runner in report["runners"]:
        parts = [outcomes.get(runner["outcome"], runner["outcome"]), runner["message"].replace("\n", " ")]
        same = f", {runner['runs']} identical runs" if runner["runs"] > 1 and not runner["varies"] else ""
        where = f" [{runner['device']}{same}]" if runner["device"] else ""
        lines.append(f"{runner['name']:{width}}  {': '.join(filter(None, parts))}{where}")
    for runner in report["runners"]:
        if varies := runner["varies"]:
            how = "within the tolerances" if varies["within_tolerance"] else "beyond the tolerances"
            details = "; ".join(map(describe, varies["differences"])) or f"the outcome is '{varies['outcome']}'"
            lines.append(f"{runner['name']} is nondeterministic, {how}: in run {varies['run']}, {details}")
    lines += [f"{' against '.join(found['between'])}: {describe(found)}" for found in report["disagreements"]]
    return printable("\n".join([*lines, f"verdict: {report['verdict']}"]))


def as_json(value: object) -> object:
    """JSON has no NaN or infinity."""
    return json.loads(json.dumps(value), parse_constant=lambda name: name.lower().replace("infinity", "inf"))


def compare(options: argparse.Namespace) -> int:
    repro = tools.open_input(options.input, tools.flattened(options.choice))
    if not any("launch" in step for step in json.loads(repro).get("steps", [])):
        raise CommandError("the input launches nothing; give host code with --call")
    script = None if options.no_triton else script_of(repro)
    if script is not None and not options.trust:
        ask_consent(script, options.input == "-")
    parties = run_everywhere(repro, script, options)
    asked_for = parties[1 : 1 + len(options.device or [])] + (parties[-len(options.python) :] if options.python else [])
    for party in asked_for:
        if party.first.outcome == "unavailable" and party.name != "tilekern gpu":
            raise CommandError(f"{party.name} is not available: {party.first.message}", tools.UNAVAILABLE)
    report = judge(parties)
    print(json.dumps(as_json(report), indent=1) if options.json else render(report))
    return 1 if report["wrong"] or report["disagreements"] else 0


def main(arguments: list[str]) -> int:
    return tools.exit_status(partial(compare, parse(arguments)))

import os
import re
from pathlib import Path

import pytest

from tests.commands.support import KERNELS, SCRIPT, Shell

TUNED = SCRIPT.replace(
    "@triton.jit\ndef increment",
    "@triton.autotune([triton.Config({'BLOCK': 64}, num_warps=1), triton.Config({'BLOCK': 256}, num_warps=8)], [])\n"
    "@triton.jit\ndef increment",
).replace("increment[(2,)](x, 100, BLOCK=64)", "increment[lambda meta: (triton.cdiv(100, meta['BLOCK']),)](x, 100)")


def test_ptx_is_the_same_by_every_route(shell: Shell) -> None:
    ptx = shell.tkc("script.py", "--target", "sm_80").expect(0).stdout
    assert ".target sm_80" in ptx and ".entry increment" in ptx
    assert shell.tkc("script.py", "--target", "sm_80", "-o", "out.ptx").expect(0).stdout == ""
    assert (shell.folder / "out.ptx").read_text() == ptx
    assert shell.tkc("script.py", "--target", "sm_80", "--json").json["compiled"]["output"] == {"ptx": ptx}
    link = shell.tkrun("link", "script.py", "-o", "saved.tk.json").expect(0).stdout.strip()
    assert shell.tkc(link, "--target", "sm_80").stdout == ptx
    assert shell.tkc("saved.tk.json", "--target", "sm_80").stdout == ptx


def test_each_stage_prints_something_else(shell: Shell) -> None:
    texts = {shell.tkc("script.py", "--emit", stage).expect(0).stdout for stage in ("ir", "layouts", "thread", "ptx")}
    assert len(texts) == 4 and all("increment" in text for text in texts)


def test_json_has_what_a_launcher_needs(shell: Shell) -> None:
    compiled = shell.tkc("script.py", "--num-warps", "2", "--json").expect(0).json["compiled"]
    assert (compiled["kernel"], compiled["grid"], compiled["launch"]) == ("increment", [2, 1, 1], 0)
    assert compiled["record"] == {
        "entry": "increment",
        "threads": 64,
        "shared_bytes": 0,
        "tensor_maps": [],
        "no_overlap": [],
        "schedule": "warps=2 stages=1 merge=1 split=1 axis=0 split_k=1 cluster=0 unroll=1 "
        "prefetch=0 overlap=1 balance=0 resident=0 producer=0 persistent=0",
        "fixed": {"grid_axes": [], "parameters": []},
    }
    assert compiled["arguments"]["BLOCK"] == "64"
    values, count = compiled["parameters"]
    assert values | {"type": "ptr", "dtype": "i32", "shape": [100], "strides": [1], "buffer_bytes": 400} == values
    assert count | {"name": "count", "type": "i32", "value": 100, "bits": "0x00000064"} == count


def test_a_script_chooses_its_schedule(shell: Shell) -> None:
    call = "increment[(1,)](torch.zeros(2, dtype=torch.int32), 2, 64, schedule='warps=2')"
    assert shell.tkc("script.py", "--call", call, "--json").expect(0).json["compiled"]["record"]["threads"] == 64


def test_the_schedule_is_shown_and_can_be_chosen(shell: Shell) -> None:
    chosen, _, weighed = (
        shell.tkc("script.py", "--emit", "schedule", "--schedule", "merge=2").expect(0).stdout.partition("\n")
    )
    assert "merge=2" in chosen.split() and "us, limited by the launch" in weighed
    shell.tkrun("script.py", "--device", "sim:sm_80", "--schedule", "merge=2", "--against", "cpu").expect(0)


def test_config_and_overrides(shell: Shell) -> None:
    def choose(*options: str) -> tuple[int, int, int]:
        compiled = shell.tkc("-", "--json", *options, stdin=TUNED).expect(0).json["compiled"]
        return compiled["config_index"], compiled["grid"][0], compiled["record"]["threads"]

    assert choose() == (0, 2, 32)
    assert choose("--config", "1") == (1, 1, 256)
    assert choose("--config", "1", "--num-warps", "4") == (1, 1, 128)
    assert "BLOCK=256" in shell.tkc("-", "--list", stdin=TUNED).expect(0).stdout


def test_several_launches(shell: Shell) -> None:
    name = shell.write("two.py", SCRIPT + "copy[(1,)](x, torch.empty_like(x), 100, BLOCK=128)\n")
    assert ".entry increment" in shell.tkc(name).expect(0, "one of 2 launches").stdout
    for choice in (["--launch", "1"], ["--kernel", "copy"]):
        compiled = shell.tkc(name, "--json", *choice).expect(0).json["compiled"]
        assert (compiled["kernel"], compiled["launch"]) == ("copy", 1)


def test_signature_needs_no_host_code(shell: Shell) -> None:
    options = ["--kernel", "copy", "--sig", "*fp16:16,*fp16,i32:16", "-D", "BLOCK=128", "--json"]
    parameters = shell.tkc("-", *options, stdin=KERNELS).expect(0).json["compiled"]["parameters"]
    assert [(each["type"], each["divisibility"] == 16) for each in parameters] == [
        ("ptr", True),
        ("ptr", False),
        ("i32", True),
    ]


def test_imports_come_from_the_scripts_folder_and_dash_i(shell: Shell) -> None:
    shell.write("library/ops.py", KERNELS)
    shell.write("app/sizes.py", "COUNT = 48\n")
    main = "import torch\nfrom ops import increment\nfrom sizes import COUNT\n"
    name = shell.write("app/main.py", main + "increment[(1,)](torch.zeros(COUNT), COUNT, BLOCK=64)\n")
    assert shell.tkc(name, "-I", "library", "--json").expect(0).json["compiled"]["parameters"][1]["value"] == 48


def test_time_reports_phases_and_leaves_the_output_alone(shell: Shell) -> None:
    outcome = shell.tkc("script.py", "--time").expect(0, "frontend", "backend", "median of")
    assert outcome.stdout == shell.tkc("script.py").stdout
    time = shell.tkc("script.py", "--time", "--json").json["time"]
    cold = time["cold_ms"]
    assert list(cold) == list(time["warm_ms"]) == ["host", "frontend", "backend", "kernel", "total"]
    assert cold["kernel"] == pytest.approx(cold["frontend"] + cold["backend"])
    assert cold["total"] == pytest.approx(cold["host"] + cold["kernel"])


def test_cubin(shell: Shell, ptxas: Path) -> None:
    resources = shell.tkc("script.py", "--emit", "cubin", "-o", "k.cubin", "--json").expect(0).json["resources"]
    assert (shell.folder / "k.cubin").read_bytes().startswith(b"\x7fELF")
    assert resources["assembler"].startswith("ptxas ") and 0 < resources["registers"] < 64
    assert resources["spill_bytes"] == 0


def test_cubin_without_a_suitable_ptxas(shell: Shell, ptxas: Path) -> None:
    options = ["script.py", "--emit", "cubin", "-o", "k.cubin", "--target", "sm_60"]
    shell.tkc(*options).expect(3, "does not know the target sm_60")
    shell.environment["TILEKERN_PTXAS"] = "/bin/true"
    shell.tkc(*options).expect(3, "not a ptxas")
    shell.environment["TILEKERN_PTXAS"] = os.environ["TILEKERN_OLD_PTXAS"]
    shell.tkc(*options).expect(0)


GROUPED = """\
import triton
import triton.language as tl


@triton.jit
def grouped(source, out, M, N, BLOCK: tl.constexpr, GROUP: tl.constexpr):
    pid = tl.program_id(0)
    in_group = GROUP * tl.cdiv(N, BLOCK)
    first = pid // in_group * GROUP
    height = min(tl.cdiv(M, BLOCK) - first, GROUP)
    lanes = tl.arange(0, BLOCK)
    m = ((first + pid % in_group % height) * BLOCK + lanes) % M
    n = (pid % in_group // height * BLOCK + lanes) % N
    tl.store(out + lanes, tl.load(source + m) + tl.load(source + n))
"""


def test_grouped_ordering_keeps_vector_loads(shell: Shell) -> None:
    choice = "--sig", "*fp32:16,*fp32:16,i32:16,i32:16", "-D", "BLOCK=512", "-D", "GROUP=8"
    ptx = shell.tkc(shell.write("grouped.py", GROUPED), *choice).expect(0).stdout
    # Either remainder may be of negative offsets, which are then loaded one by one.
    assert (
        sorted(re.findall(r"ld\.global\S*?((?:v4\.)?b32)", ptx)) == ["b32"] * 8 + ["v4.b32"] * 2 and "trap" not in ptx
    )


def test_each_line_of_an_ir_knows_its_source(shell: Shell) -> None:
    for stage, store in (("ir", "store %"), ("layouts", "store %"), ("thread", "store.global")):
        compiled = shell.tkc("script.py", "--emit", stage, "--json").expect(0).json["compiled"]
        lines = zip(compiled["output"][stage].splitlines(), compiled["origins"][stage], strict=True)
        assert {(compiled["files"][at[0]], at[1]) for text, at in lines if store in text} == {("script.py", 9)}


def test_variables_have_their_own_shape_and_the_layout_of_the_padded_tile(shell: Shell) -> None:
    lines = shell.tkc("script.py", "--emit", "variables", "-D", "BLOCK=100").expect(0).stdout.splitlines()
    assert "script.py:7:15: values: *i32" in lines and "script.py:8:32: BLOCK = 100" in lines
    assert "script.py:8:5: index: i32[100] registers [] lanes [1, 2, 4, 8, 16] warps [32, 64]" in lines


@pytest.mark.parametrize(("first", "spilled", "kept"), [(136, 0, 128), (136, 8, 136), (168, 0, 168), (32, 0, 32)])
def test_a_few_registers_are_given_up_for_another_program(
    shell: Shell, ptxas: Path, first: int, spilled: int, kept: int
) -> None:
    """The assembler here reports `first` registers, or else those that the PTX allows, with `spilled` bytes."""
    script = f"""#!/bin/bash
        [ "$1" = --verbose ] || exec "{ptxas}" "$@"
        limit=$(sed -n 's/^.maxnreg //p' "${{@: -1}}")
        echo "$([ -n "$limit" ] && echo {spilled} || echo 0) bytes spill stores; Used ${{limit:-{first}}} registers" >&2
        printf '\\177ELF' > "${{@: -2:1}}"
    """
    wrapper = shell.folder / shell.write("ptxas", script)
    wrapper.chmod(0o755)
    shell.environment["TILEKERN_PTXAS"] = str(wrapper)
    response = shell.tkc("script.py", "--num-warps", "4", "--emit", "cubin", "-o", "k.cubin", "--json").expect(0).json
    assert response["resources"]["registers"] == kept


@pytest.mark.parametrize(("target", "count", "status"), [("sm_80", 600, 0), ("sm_80", 4096, 1), ("sm_60", 600, 1)])
def test_parameters_up_to_the_targets_limit(shell: Shell, ptxas: Path, target: str, count: int, status: int) -> None:
    shell.write("many.py", "import triton, triton.language as tl\n@triton.jit\ndef k(xs):\n    tl.store(xs[-1], 1)\n")
    signature = f"({','.join(['*i32'] * count)})"
    outcome = shell.tkc("many.py", "--target", target, "--sig", signature, "--emit", "cubin", "-o", "many.cubin")
    outcome.expect(status, *[f"parameters take {8 * count} bytes", "many.py:"] * status)


def test_only_the_code_of_a_run_has_another_grid(shell: Shell) -> None:
    script = shell.write("script.py", SCRIPT)
    for option, merge in (("--exact-launch", "merge=1"), ("--as-run", "merge=2")):
        compiled = (
            shell.tkc(script, "--launch", "0", option, "--schedule", "merge=2", "--json").expect(0).json["compiled"]
        )
        assert merge in compiled["record"]["schedule"].split()

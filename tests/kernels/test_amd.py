"""AMD's targets. The simulator runs thread IR, so these check what comes after it: LLVM IR, and machine code."""

import json
import re
import subprocess
from pathlib import Path

import pytest

from tests.kernels.harness.case import Definition
from tests.kernels.harness.repro import ROOT, make_repro
from tests.kernels.harness.runner import PROGRAMS, PTX_REFUSAL

CHIPS = ("gfx90a", "gfx942", "gfx950", "gfx1100", "gfx1201")
HEADER = "import torch\nimport triton\nimport triton.language as tl\nfrom triton.language.extra import libdevice\n"
SQUARE = f"""{HEADER}
@triton.jit
def square(x, out):
    at = tl.arange(0, 64)[:, None] * 64 + tl.arange(0, 64)
    tl.store(out + at, tl.dot(tl.load(x + at), tl.trans(tl.load(x + at))))
square[(1,)](torch.ones(64, 64, dtype=torch.float16), torch.ones(64, 64), OPTIONS)
"""
# Functions by their arguments: f for float32, d for float64, i for int32, u for uint32 and l for int64.
FUNCTIONS = {
    "f d": "acos acosh asin asinh atan atanh cbrt ceil cos cosh cospi cyl_bessel_i0 cyl_bessel_i1 erf erfc erfcinv "
    "erfcx erfinv exp exp10 exp2 expm1 abs floor ilogb isinf isnan j0 j1 lgamma llrint llround log log10 log1p log2 "
    "nearbyint normcdf normcdfinv rcbrt rcp_rn rint round rsqrt signbit sin sinh sinpi sqrt sqrt_rn tan tanh tgamma "
    "trunc y0 y1 logb",
    "ff dd": "add_rn add_rz sub_rd mul_ru div_rn atan2 copysign fdim fmod hypot nextafter pow remainder rhypot",
    "fff ddd": "fma fma_rn fma_rz norm3d rnorm3d",
    "ffff dddd": "norm4d rnorm4d",
    "fi di": "ldexp scalbn pow",
    "f": "fast_cosf fast_exp10f fast_expf fast_log10f fast_log2f fast_logf fast_sinf fast_tanf finitef float2int_rn "
    "float2uint_rz float2ll_rd float2ull_ru float_as_int float_as_uint saturatef",
    "ff": "fast_dividef fast_powf",
    "d": "double2float_rn double2float_rz double2hiint double2int_ru double2loint double2ull_rn double_as_longlong",
    "i l": "abs brev clz ffs popc",
    "ii uu": "hadd mul24 mulhi rhadd",
    "ii": "hiloint2double",
    "iiu uuu": "sad",
    "i": "int2double_rn int2float_rd int2float_rn int_as_float",
    "u": "uint2float_rz",
    "l": "ll2double_ru ll2float_rz longlong_as_double",
}


def tkc(source: Path, chip: str, *options: str | Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run([PROGRAMS / "tkc", source, "--target", chip, *options], capture_output=True, text=True)


def assembly(source: Path, chip: str, *options: str) -> str:
    done = tkc(source, chip, *options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def script(folder: Path, text: str) -> Path:
    (folder / "script.py").write_text(text)
    return folder / "script.py"


def link(source: Path, chip: str, folder: Path, *options: str) -> None:
    done = tkc(source, chip, *options, "--emit", "hsaco", "-o", folder / "kernel.hsaco")
    assert done.returncode == 0, f"{chip}: {done.stderr}"
    assert (folder / "kernel.hsaco").read_bytes().startswith(b"\x7fELF")


def link_case(definition: Definition, chip: str, folder: Path) -> None:
    case = definition.build(max(count for count in definition.warp_counts if count <= 8))
    repro = folder / "case.tk.json"
    repro.write_text(json.dumps(make_repro([case])))
    for launch in range(len(case.launches)):
        if definition.uses_ptx:
            assert re.search(PTX_REFUSAL, tkc(repro, chip, "--launch", str(launch)).stderr)
        else:
            link(repro, chip, folder, "--launch", str(launch))


@pytest.mark.slow
def test_case_links_for_every_chip(definition: Definition, tmp_path: Path) -> None:
    for chip in CHIPS:
        link_case(definition, chip, tmp_path)


def test_sampled_case_links(sampled_definition: Definition, tmp_path: Path) -> None:
    link_case(sampled_definition, CHIPS[len(sampled_definition.name) % len(CHIPS)], tmp_path)


@pytest.mark.parametrize("chip", CHIPS)
@pytest.mark.parametrize("example", ["matmul", "attention"])
def test_example_uses_matrix_instructions_and_wide_loads(example: str, chip: str) -> None:
    code = assembly(ROOT / "examples" / f"{example}.py", chip)
    depth = 16 if chip == "gfx950" else 8
    assert re.search(rf"v_mfma_f32_32x32x{depth}_?f16" if chip.startswith("gfx9") else "v_wmma_f32_16x16x16_f16", code)
    assert set(re.findall(r"global_load_(\w+)", code)) - {"lds_dwordx4"} <= {"dwordx4", "b128"}
    assert re.search("global_load_lds" if chip == "gfx950" else r"global_load_(dwordx4|b128)", code)
    assert re.search(rf"{example}\.py:\d+", code)


@pytest.mark.parametrize("chip", CHIPS)
def test_reductions_use_dpp(chip: str) -> None:
    assert "_dpp" in assembly(ROOT / "examples/softmax.py", chip)


@pytest.mark.parametrize("chip", ["gfx1100", "gfx1201"])
@pytest.mark.parametrize(
    ("value", "instruction"), [("tl.sum(tile, 1)[:, None]", "v_permlanex16"), ("tl.dot(tile, tile)", "v_wmma")]
)
def test_work_across_lanes_stays_outside_a_mask(value: str, instruction: str, chip: str, tmp_path: Path) -> None:
    """Only the masked store uses the result, but every lane must take part in making it."""
    side = 16 if "dot" in value else 32
    kernel = f"""{HEADER}
@triton.jit
def masked(x, out, rows):
    row = tl.arange(0, {side})[:, None]
    tile = tl.load(x + row * {side} + tl.arange(0, {side}))
    result = {value}
    tl.store(out + row * result.shape[1] + tl.arange(0, result.shape[1]), result, mask=row < rows)
"""
    signature = "*fp16:16,*fp32:16,i32" if "dot" in value else "*fp32,*fp32,i32"
    code = assembly(script(tmp_path, kernel), chip, "--sig", signature, "--num-warps", "1")
    # The store is the last thing that the kernel does, so the first narrowing of the lanes is for its mask.
    unmasked, masked = re.split(r"v_cmpx_|s_and_saveexec", code, maxsplit=1)
    assert instruction in unmasked and "global_store" in masked and instruction not in masked


@pytest.mark.parametrize("chip", ["gfx942", "gfx1100", "sm_60", "sm_75"])
def test_loop_loads_before_it_multiplies_and_stores_after(chip: str) -> None:
    code = assembly(ROOT / "examples/matmul.py", chip, "--emit", "thread", "--config", "5")
    loop = code[code.index("L0:") : code.index("branch L0")]
    steps = re.findall(r"load\.global|store\.shared|load\.shared|load_matrix", loop)
    assert steps[0] == "load.global" and steps[-1] == "store.shared"


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("matrix_instr_nonkdim=16", "mfma.f32.16x16x16f16"),
        ("matrix_instr_nonkdim=7", "mfma.f32.32x32x8f16"),
        ("waves_per_eu=3", '"amdgpu-waves-per-eu"="3"'),
        ("waves_per_eu=99", '"amdgpu-waves-per-eu"="8"'),
    ],
)
def test_launch_option(options: str, expected: str, tmp_path: Path) -> None:
    assert expected in assembly(script(tmp_path, SQUARE.replace("OPTIONS", options)), "gfx942", "--emit", "llvm")


@pytest.mark.parametrize(
    ("chip", "dtype", "instruction"),
    [
        ("gfx942", "float8_e4m3fnuz", "v_mfma_f32_32x32x16_fp8_fp8"),
        ("gfx942", "float8_e5m2fnuz", "v_mfma_f32_32x32x16_bf8_bf8"),
        ("gfx942", "float8_e4m3fn", "v_mfma_f32_32x32x8_f16"),
        ("gfx950", "float8_e4m3fnuz", "v_mfma_f32_32x32x16_f16"),
        ("gfx950", "float8_e4m3fn", "v_mfma_f32_32x32x64_f8f6f4"),
        ("gfx950", "bfloat16", "v_mfma_f32_32x32x16_bf16"),
        ("gfx950", "int8", "v_mfma_i32_32x32x32_i8"),
    ],
)
def test_each_type_has_its_chips_own_instruction(chip: str, dtype: str, instruction: str, tmp_path: Path) -> None:
    """Each chip reads only one family of 8-bit floats, and would misread the other's."""
    source = script(tmp_path, SQUARE.replace(", OPTIONS", "").replace("float16", dtype))
    assert set(re.findall(r"v_mfma\w+", assembly(source, chip))) == {instruction}


@pytest.mark.parametrize(("launch", "formats"), [(0, ""), (1, " cbsz:1 blgp:1"), (2, " cbsz:4 blgp:4")])
def test_gfx950_takes_block_scales(launch: int, formats: str) -> None:
    code = assembly(ROOT / "runtime-native/selftest/kernels/scaled.py", "gfx950", "--launch", str(launch))
    assert set(re.findall(r"(v_mfma_scale|v_mfma).*?((?: cbsz:\d)?(?: blgp:\d)?)\n", code)) == {
        ("v_mfma_scale", formats)
    }


@pytest.mark.parametrize("chip", ["gfx942", "gfx950"])
def test_sums_that_fit_ordinary_registers_stay_there(chip: str) -> None:
    assert "v_accvgpr" not in assembly(ROOT / "examples/matmul.py", chip)


def test_gfx950_has_more_lds(tmp_path: Path) -> None:
    source = script(tmp_path, SQUARE.replace("OPTIONS", "num_warps=8").replace("64", "256"))
    sizes = [int(re.findall(r"LDSByteSize: (\d+)", assembly(source, chip))[0]) for chip in ("gfx942", "gfx950")]
    assert sizes[0] <= 64 << 10 < sizes[1] <= 160 << 10


@pytest.mark.parametrize(("config", "copies", "stages"), [(0, 4, 4), (1, 8, 3), (3, 6, 3)])
def test_gfx950_keeps_its_loads_to_lds_in_flight(config: int, copies: int, stages: int) -> None:
    """Neither a barrier's fence nor a read of LDS may make LLVM wait for more than the oldest stage."""
    call = "matmul(*[torch.zeros(4096, 4096).half()] * 2)"
    code = assembly(ROOT / "examples/matmul.py", "gfx950", "--config", str(config), "--call", call)
    loop = code.partition("Loop Header")[2].partition("s_cbranch")[0]
    assert loop.count("global_load_lds_dwordx4") == copies
    assert re.findall(r"vmcnt\((\d+)\)", loop) == [str(copies * (stages - 2))]
    assert re.search(r"vmcnt\(\d+\) lgkmcnt\(0\)\n(\s*[.;].*\n)*\s*s_barrier", loop)
    assert "ds_read_b64_tr_b16" in loop and not re.search("ds_write|v_perm|s_getpc|v_readfirstlane", loop)


def test_a_chained_dot_takes_its_operand_where_it_lies() -> None:
    """gfx950's operands have runs of 8, and its results runs of 4."""
    codes = [assembly(ROOT / "examples/attention.py", chip, "--emit", "thread") for chip in ("gfx942", "gfx950")]
    older, newer = (len(re.findall(r"shuffle\S* \S+, (?!0$)", code, re.M)) for code in codes)  # Lane 0 gives a scalar.
    assert older == newer > 0


def test_kpack_changes_the_operand_layouts(tmp_path: Path) -> None:
    one, two = (
        assembly(script(tmp_path, SQUARE.replace("OPTIONS", f"kpack={pack}")), "gfx942", "--emit", "layouts")
        for pack in (1, 2)
    )
    assert "registers [(0, 1), (0, 2), (0, 8)" in one and one != two


@pytest.mark.parametrize("chip", ["gfx942", "gfx950", "gfx1201"])
def test_library_functions_link(chip: str, tmp_path: Path) -> None:
    calls = [
        f"libdevice.{name}({', '.join(letters)})"
        for signatures, names in FUNCTIONS.items()
        for letters in signatures.split()
        for name in names.split()
    ]
    types = {"f": "float32", "d": "float64", "i": "int32", "u": "uint32", "l": "int64"}
    lines = [f"{letter} = tl.load(x + tl.arange(0, 2)).to(tl.{name})" for letter, name in types.items()]
    lines += [f"tl.store(x + {2 * place} + tl.arange(0, 2), {call})" for place, call in enumerate(calls)]
    source = script(tmp_path, f"{HEADER}@triton.jit\ndef calls(x):\n" + "".join(f"    {line}\n" for line in lines))
    link(source, chip, tmp_path, "--sig", "*fp64")


def test_function_without_a_counterpart_is_a_located_error(tmp_path: Path) -> None:
    source = script(tmp_path, f"{HEADER}@triton.jit\ndef bessel(x):\n    tl.store(x, libdevice.jn(3, tl.load(x)))\n")
    done = tkc(source, "gfx942", "--sig", "*fp32")
    assert done.returncode == 1
    assert re.search(
        r"script\.py:7:\d+: error: the device function '__nv_jnf' has no counterpart on gfx942", done.stderr
    )


def test_unknown_chip_lists_the_known_ones() -> None:
    done = tkc(ROOT / "examples/add.py", "gfx803")
    assert done.returncode == 2
    assert all(chip in done.stderr for chip in CHIPS)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32", "float64"])
@pytest.mark.parametrize("chip", CHIPS)
def test_float_atomics_are_instructions_only_where_any_memory_takes_them(tmp_path: Path, chip: str, dtype: str) -> None:
    source = tmp_path / "count.py"
    source.write_text(f"""{HEADER}
@triton.jit
def count(x):
    tl.atomic_add(x + tl.arange(0, 1024), 1.0)
count[(1,)](torch.zeros(1024, dtype=torch.{dtype}))
""")
    used = set(re.findall(r"global_atomic_(?:pk_)?([a-z]+)", tkc(source, chip, "--emit", "amdgcn").stdout))
    assert used == {"add" if chip in ("gfx942", "gfx950") else "cmpswap"}

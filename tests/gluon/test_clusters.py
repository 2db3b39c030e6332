"""Gluon programs whose thread blocks form a cluster."""

import json
import os
import re
import subprocess
import sys

import pytest

from tests.gluon.planting import MATCHES, places, planted
from tests.gluon.test_tensor_cores import INPUTS, SIM, SOURCE, in_any_order, ptx_of
from tests.gluon.test_tiles import gluon
from tests.kernels.harness.tcgen05 import accesses_in
from tests.pypi import installed

MOVES = INPUTS / "clusters.py"
COPIES = ["multicast()", "multicast([[0, 1], [1, 0]])", "multicast([[0, 1], [0, 0], [1, 0], [0, 0]])"]
PAIR, FOUR, APART = "cluster_product()", "cluster_product(across=2)", "cluster_product(pairs=False)"
PRODUCTS = [PAIR, FOUR, APART, "cluster_product(64)", "cluster_product(64, across=2)", "cluster_product(64, False, 2)"]
RUNS = [(call, target) for call in COPIES for target in ("sm_90a", "sm_120a")] + [
    (call, "sm_100a") for call in PRODUCTS
]


@pytest.mark.parametrize(("call", "target"), RUNS)
def test_values_and_that_ptxas_takes_the_code(shell, ptxas, call, target):
    assert shell.tkrun(SOURCE, "--call", call, "--device", f"sim:{target}").expect(0).verdict == MATCHES
    command = [ptxas, f"-arch={target}", shell.write("k.ptx", ptx_of(shell, call, target))]
    subprocess.run(command, cwd=shell.folder, capture_output=True, check=True)


def forms_in(ptx):
    """Of the instructions that concern other blocks, with their modifiers in any order; and the mbarriers' counts."""
    names = re.findall(r"(?:tcgen05\.(?:alloc|dealloc|relinq|commit)|mbarrier\.arrive|cp\.async\.bulk\.tensor)\S*", ptx)
    numbers = re.findall(r"(?:mbarrier\.init|mbarrier\.arrive\.expect_tx|tcgen05\.alloc).*, (\d+);", ptx)
    return {frozenset(name.rstrip(";").split(".")) for name in names if "cluster" in name or "tcgen05" in name}, set(
        numbers
    )


@pytest.mark.slow
@pytest.mark.parametrize(("source", "calls"), [(SOURCE, PRODUCTS), (MOVES, ["pair(False)", "pair(True)"])])
def test_the_instructions_are_tritons(shell, tmp_path, source, calls):
    environment = os.environ | {"PYTHONPATH": str(installed("triton==3.9.0")), "TRITON_CACHE_DIR": str(tmp_path)}
    command = [sys.executable, "-B", INPUTS / "tritons_ptx.py", source, *calls]
    codes = json.loads(subprocess.check_output(command, env=environment))
    assert list(codes) == calls
    for call, theirs in codes.items():
        ours = shell.tkc(source, "--call", call, "--target", "sm_100a").expect(0).stdout
        assert in_any_order(ours, "mma") == in_any_order(theirs, "mma") != set(), call
        assert in_any_order(ours, "cp") == in_any_order(theirs, "cp"), call
        assert accesses_in(ours) == accesses_in(theirs), call
        assert forms_in(ours) == forms_in(theirs), call


COUNT = "bw.tcgen05_mma_barrier_count([left, right], True, LAYOUT.two_ctas)"
# The line to change and how (None drops it), the launch, the message, and the lines that it must show.
FAULTS = [
    ("all have read", None, "multicast()", "race on shared memory", ["load for all"]),
    ("all have read", ("cluster=True", ""), "multicast()", "race on shared memory", ["load for all"]),
    ("wait for the part", None, "multicast()", "race on shared memory", ["load for all"]),
    ("load for all", None, "multicast()", "lacks 0 arrivals and 8192 bytes", ["wait for the part"]),
    ("wait for both halves", None, PAIR, "race on shared memory", ["multiply together", "bring a"]),
    ("bring b", None, PAIR, "lacks 0 arrivals and 4096 bytes", ["wait for both halves"]),
    ("count the users", (COUNT, "3"), FOUR, "lacks 1 arrival", ["wait for all users"]),
    ("multiply together", ("[used]", "[landed]"), PAIR, "not one that they share", ["multiply together"]),
    (
        "multiply together",
        ("right,", "left.permute((1, 0)),"),
        PAIR,
        "from one block to another",
        ["multiply together"],
    ),
]


@pytest.mark.parametrize(("comment", "change", "call", "message", "shown"), FAULTS)
def test_a_planted_fault_is_shown_at_its_lines(shell, comment, change, call, message, shown):
    outcome = shell.tkrun(planted(shell, SOURCE, comment, change), "--call", call, *SIM)
    outcome.expect(1, message, *places(SOURCE, shown))


@pytest.mark.parametrize(("call", "load"), [(FOUR, "bring a"), (APART, "bring b")])
def test_a_multicast_must_wait_for_the_products_of_every_block(shell, call, load):
    source = SOURCE.read_text().replace(COUNT, "1").replace("multicast=True, mbarriers", "mbarriers")
    outcome = shell.tkrun(shell.write("main.py", source), "--call", call, *SIM)
    outcome.expect(1, "race on shared memory", *places(SOURCE, [load]))


@pytest.mark.parametrize(
    ("call", "target"),
    [
        ("move()", "sm_90a"),
        ("move('int8', True)", "sm_90a"),
        ("move('int64', to=[[0, 0], [0, 0]])", "sm_90a"),
        ("move('float16', start=[[0, 0], [1, 0]], to=[[0, 2], [0, 1]])", "sm_120a"),
        ("softmax()", "sm_90a"),
        ("softmax(16)", "sm_100a"),
        ("extremes()", "sm_90a"),
        ("ring()", "sm_90a"),
        ("roles()", "sm_100a"),
        ("pair(False)", "sm_100a"),
        ("pair(True)", "sm_100a"),
    ],
)
def test_moves_between_blocks_and_partitions(shell, ptxas, call, target):
    assert shell.tkrun(MOVES, "--call", call, "--device", f"sim:{target}").expect(0).verdict == MATCHES
    ptx = shell.tkc(MOVES, "--call", call, "--target", target).expect(0).stdout
    subprocess.run([ptxas, f"-arch={target}", shell.write("k.ptx", ptx)], cwd=shell.folder, check=True)


@pytest.mark.parametrize(
    ("comment", "change", "message", "shown"),
    [
        ("wait for both readers", None, "race on shared memory", ["bring to both"]),
        ("release", None, "lacks 2 arrivals", ["wait for both readers"]),
        ("release", ("mbarrier.arrive(free)", "gl.barrier(cluster=True)"), "within warp_specialize", ["release"]),
        ("tell the loader", ("arrive(read)", "init(read, 1)"), "before warp_specialize", ["tell the loader"]),
    ],
)
def test_a_fault_among_the_partitions_of_several_blocks(shell, comment, change, message, shown):
    outcome = shell.tkrun(planted(shell, MOVES, comment, change), "--call", "ring()", "--device", "sim:sm_90a")
    outcome.expect(1, message, *places(MOVES, shown))


@pytest.mark.parametrize("device", ["cpu", "sim:sm_90a"])
def test_a_cluster_barrier_orders_global_memory(shell, device):
    assert shell.tkrun(MOVES, "--call", "mirror()", "--device", device).expect(0).verdict == MATCHES
    assert "ld.global.nc" not in shell.tkc(MOVES, "--call", "mirror()", "--target", "sm_90a").expect(0).stdout


@pytest.mark.parametrize("device", ["cpu", "sim:sm_90a"])
def test_global_accesses_keep_their_order_across_blocks(shell, device):
    assert shell.tkrun(MOVES, "--call", "in_order()", "--device", device).expect(0).verdict == MATCHES


def test_a_scan_across_blocks_is_an_error_at_its_line(shell):
    source = gluon("gl.store(p + gl.arange(0, 256, HALVES), gl.cumsum(gl.load(p + gl.arange(0, 256, HALVES)), 0))")
    outcome = shell.tkc(shell.write("k.py", source), "--sig", "*fp32:16,i32", "--target", "sm_90a")
    outcome.expect(1, "moving elements from one block to another", f"k.py:{len(source.splitlines())}:")


def test_blocks_that_share_nothing_form_no_cluster(shell):
    source = planted(shell, SOURCE, "all have read", None)
    ptx = shell.tkc(source, "--call", COPIES[1], "--target", "sm_100a").expect(0).stdout
    assert "cluster" not in re.sub(r"(?m)^\s*(\.file|//).*", "", ptx)
    assert ".reqnctapercluster 4" in ptx_of(shell, COPIES[0])


def test_the_launch_and_the_layouts_must_agree(shell):
    source = shell.write("main.py", SOURCE.read_text().replace("2 ** len(cuts)", "2"))
    shell.tkc(source, "--call", "multicast()", "--target", "sm_90a").expect(1, "main.py:", "num_ctas is 2")


def test_a_pair_needs_two_blocks(shell):
    source = gluon("hopper.mbarrier.allocate_mbarrier(two_ctas=True)")
    outcome = shell.tkc(shell.write("k.py", source), "--sig", "*fp32:16,i32", "--target", "sm_100a")
    outcome.expect(1, "a num_ctas of 2 or more", f"k.py:{len(source.splitlines())}:")


def test_a_link_keeps_the_cluster(shell):
    link = shell.tkrun("link", SOURCE, "--call", FOUR).expect(0).stdout.strip()
    assert shell.tkrun(link, *SIM).expect(0).verdict == MATCHES


def test_the_text_of_tile_ir_compiles_to_the_same_code(shell):
    shell.tkc(SOURCE, "--call", FOUR, "--target", "sm_100a", "--emit", "ir", "-o", "k.tir").expect(0)
    again = shell.tkc("k.tir", "--target", "sm_100a").expect(0).stdout
    instructions = re.compile(r"\b(?:tcgen05|mbarrier|cp|barrier)\.\S*")
    assert instructions.findall(again) == instructions.findall(ptx_of(shell, FOUR))


def test_the_python_package_runs_the_same_kernels():
    code = "from gluon_forms import *; " + "; ".join([*COPIES, PAIR, FOUR])
    subprocess.run([sys.executable, "-B", "-m", "tilekern", *SIM, "-c", code], cwd=SOURCE.parent, check=True)

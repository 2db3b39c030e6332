"""The disk cache of cubins, through tkc --emit cubin."""

import os
from collections.abc import Callable
from pathlib import Path

import pytest

from tests.commands.support import Shell


def assemble(shell: Shell, *options: str) -> bytes:
    shell.tkc("script.py", "--emit", "cubin", "-o", "k.cubin", *options).expect(0)
    return (shell.folder / "k.cubin").read_bytes()


def misses(calls: Path) -> int:
    return calls.read_text().count("--verbose")


def entries(shell: Shell) -> list[Path]:
    return sorted((shell.folder / "cache").glob("*"))


def test_a_hit_skips_ptxas(shell: Shell, ptxas_calls: Path) -> None:
    assert assemble(shell) == assemble(shell)
    assert misses(ptxas_calls) == 1


def test_code_target_and_assembler_are_in_the_key(shell: Shell, ptxas: Path) -> None:
    cubins = {assemble(shell), assemble(shell, "-D", "BLOCK=512"), assemble(shell, "--target", "sm_80")}
    shell.environment["TILEKERN_PTXAS"] = os.environ["TILEKERN_OLD_PTXAS"]
    cubins.add(assemble(shell, "--target", "sm_80"))
    assert len(cubins) == len(entries(shell)) == 4


@pytest.mark.parametrize(
    "damage",
    [lambda data: b"", lambda data: data[:-100], lambda data: data[:-1] + bytes([data[-1] ^ 1]), lambda data: data * 2],
    ids=["empty", "truncated", "flipped", "longer"],
)
def test_a_damaged_entry_is_replaced(shell: Shell, ptxas_calls: Path, damage: Callable[[bytes], bytes]) -> None:
    cubin = assemble(shell)
    (entry,) = entries(shell)
    entry.write_bytes(damage(entry.read_bytes()))
    assert assemble(shell) == assemble(shell) == cubin
    assert misses(ptxas_calls) == 2


def test_an_entry_under_another_name_is_not_trusted(shell: Shell, ptxas: Path) -> None:
    cubin = assemble(shell)
    (entry,) = entries(shell)
    assemble(shell, "-D", "BLOCK=512")
    (other,) = set(entries(shell)) - {entry}
    other.replace(entry)
    assert assemble(shell) == cubin


@pytest.mark.parametrize("folder", ["script.py/cache", "/proc/self"])
def test_a_folder_that_takes_no_files_is_harmless(shell: Shell, ptxas: Path, folder: str) -> None:
    cubin = assemble(shell)
    shell.environment["TILEKERN_CACHE_DIR"] = folder
    assert assemble(shell) == cubin


def test_concurrent_writers(shell: Shell, ptxas_calls: Path) -> None:
    writers = [shell.start("tkc", "script.py", "--emit", "cubin", "-o", f"{i}.cubin") for i in range(16)]
    assert [(writer.communicate(), writer.returncode) for writer in writers] == [(("", ""), 0)] * 16
    before = misses(ptxas_calls)
    assert {(shell.folder / f"{i}.cubin").read_bytes() for i in range(16)} == {assemble(shell)}
    assert misses(ptxas_calls) == before and len(entries(shell)) == 1


def test_eviction_drops_the_least_recently_used_and_abandoned_parts(shell: Shell, ptxas: Path) -> None:
    def plant(name: str, size: int, time: int | None) -> None:
        path = shell.folder / shell.write(f"cache/{name}", "x" * size)
        os.utime(path, None if time is None else (time, time))

    shell.environment["TILEKERN_CACHE_MB"] = "1"
    assemble(shell)
    (used,) = entries(shell)
    os.utime(used, (0, 0))
    assemble(shell)
    plant("older.tkcache", 600_000, 1000)
    plant("newer.tkcache", 600_000, 2000)
    plant("killed.tkpart", 10, 1000)
    plant("writing.tkpart", 10, None)
    plant("unrelated.txt", 2_000_000, 1000)
    assemble(shell, "-D", "BLOCK=512")
    names = {entry.name for entry in entries(shell)}
    assert names > {used.name, "newer.tkcache", "writing.tkpart", "unrelated.txt"} and len(names) == 5


def test_the_cache_can_be_switched_off(shell: Shell, ptxas: Path) -> None:
    shell.environment["TILEKERN_CACHE_MB"] = "0"
    assemble(shell)
    assert entries(shell) == []

"""Real programs, unchanged."""

import numpy as np
import pytest

from tests.commands.support import ROOT, Shell
from tests.host.scripts import launches, repro_of, shared


def test_dot_under_if_travels_as_a_short_link(shell: Shell) -> None:
    link = shell.tkrun("link", shared("seeds/dot_under_if.py")).expect(0).stdout.strip()
    assert len(link) < 4000
    shell.tkrun(link, "--save", "out").expect(0)
    x, weights, output = (np.load(shell.folder / f"out/{name}_ptr.npy") for name in ("input", "kernel", "output"))
    x, weights = x.astype(np.float32), weights.astype(np.float32)
    assert np.abs(output).max() > 1
    np.testing.assert_allclose(output, x @ weights[1] + x @ weights[2], rtol=2e-3, atol=2e-3)


@pytest.mark.parametrize("rank", range(1, 6))
def test_repeat_in_every_config(shell: Shell, rank: int) -> None:
    shape, counts = (3, 5, 2, 3, 2)[:rank], (2, 4, 3, 1, 2)[:rank]
    arguments = (shared("seeds/repeat.py"), "--call", f"repeat(torch.randn({shape}), {counts})")
    (launch,) = shell.tkrun(*arguments, "--list", "--json").expect(0).json["listing"]["launches"]
    assert len(launch["configs"]) > 1
    for config in range(len(launch["configs"])):
        shell.tkrun(*arguments, "--config", str(config), "--save", "out").expect(0)
        source, result = np.load(shell.folder / "out/inp_ptr.npy"), np.load(shell.folder / "out/out_ptr.npy")
        assert source.shape == shape and source.any()
        np.testing.assert_array_equal(result, np.tile(source, counts))


def test_a_long_file_is_cut_to_what_its_launch_reaches(shell: Shell) -> None:
    padding = "".join(f"\n\ndef unused_{n}():\n    return {hash((n, 1))}\n" for n in range(400))
    shell.write("repeat.py", padding + shared("seeds/repeat.py").read_text())
    call = "x = torch.randn(3, 5); torch.testing.assert_close(repeat(x, (2, 4)), x.repeat(2, 4))"
    link = shell.tkrun("link", "repeat.py", "--call", call).expect(0).stdout.strip()
    assert len(link) < 2000
    assert "matches" in shell.tkrun(link).expect(0).verdict
    assert shell.tkc(link).expect(0).stdout == shell.tkc("repeat.py", "--call", call).expect(0).stdout


@pytest.mark.parametrize("example", sorted(path.name for path in (ROOT / "examples").glob("*.py")))
def test_each_example_travels_whole_with_its_check(shell: Shell, example: str) -> None:
    path = ROOT / "examples" / example
    link = shell.tkrun("link", path).expect(0).stdout.strip()
    assert len(link) < 4000
    document = repro_of(shell, link)
    assert launches(document) and document["files"] == {example: path.read_text()}
    assert "matches" in shell.tkrun(link).expect(0).verdict

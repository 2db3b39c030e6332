"""Values that are not followed, but share a tensor's memory."""

import pytest

from tests.commands.support import Shell
from tests.host.scripts import FIRST_LINE, run

START = "import numpy as np, ctypes, mylib; x = torch.ones(4)\n"
CHECK = "\ntorch.testing.assert_close(twice(x.cuda()).cpu(), torch.full((4,), 2.0))"


@pytest.mark.parametrize(
    "write",
    [
        "x.numpy()[0] = 3",
        "a = x[2:].detach().numpy(); a += 1",
        "a = x.numpy(); x.fill_(1); a.reshape(2, 2)[0] *= 3",
        "x.numpy().fill(3)",
        "store = x.numpy().fill; x.fill_(1); store(3)",
        "x.numpy().flat = 3",
        "np.copyto(x.numpy(), 3)",
        "np.add(1, 2, out=x.numpy())",
        "np.asarray(x)[0] = 3",
        "torch.from_numpy(x.numpy()).add_(1)",
        "x.untyped_storage().fill_(0)",
        "x[: np.n].zero_()",
        "x.view(mylib.n, -1)[0] = 3",
        "torch.add(x, x, out=x.narrow(0, 0, mylib.n))",
        "ctypes.memset(x.data_ptr(), 0, 4)",
    ],
)
def test_a_write_through_an_alias_is_named(shell: Shell, write: str) -> None:
    run(shell, START + write + CHECK).expect(2, "contents of 'x'", "alias", f"script.py:{FIRST_LINE + 1}")


def test_a_skipped_statement_may_write_through_an_alias(shell: Shell) -> None:
    run(shell, START + "a = x.numpy()\nfor row in a.reshape(2, 2):\n    row[0] = 3" + CHECK).expect(
        2, "contents of 'x'"
    )


@pytest.mark.parametrize(
    "harmless",
    [
        "print(x.numpy()[0], x.numpy().sum())",
        "np.save('x', x.numpy())",
        "x.clone().numpy()[0] = 3",
        "x.cuda().cpu().numpy()[0] = 3",
        "x.numpy()[0] = 3; x.fill_(1)",
        "n = mylib.n; part = x[:n]; n += 1",
    ],
)
def test_reading_an_alias_or_writing_a_copy_is_harmless(shell: Shell, harmless: str) -> None:
    script = START + harmless + CHECK + "\nresult = twice(x.cuda()).cpu().numpy()\nresult += 1"
    assert "1 check holds" in run(shell, script).expect(0).verdict


@pytest.mark.parametrize("rebinding", ["x.set_(y)", "x.data = y"])
def test_a_tensor_can_take_the_memory_of_another(shell: Shell, rebinding: str) -> None:
    script = f"x, y = torch.ones(2), torch.zeros(4); old = x[:]; {rebinding}; y += 1; old += 5; assert old[0] == 6"
    assert "matches" in run(shell, script + CHECK).expect(0).verdict

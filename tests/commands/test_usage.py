"""Bad usage and bad input get a plain message and the right exit status."""

import pytest

from tests.commands.support import KERNELS, SCRIPT, Shell


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("tkc", "--emit --sig --target --time --json --list --kernel --launch --config --call -D -I --strict"),
        ("tkrun", "--device --against --bench --save --json --num-warps --num-stages link devices serve"),
        ("tkrun link", "-o --base --config"),
        ("tkrun serve", "--port --allow-origin --deadline"),
    ],
)
def test_help(shell: Shell, command: str, words: str) -> None:
    text = shell.run(*command.split(), "--help").expect(0).stdout
    assert [word for word in words.split() if word not in text] == []


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("tkc", "INPUT is required"),
        ("tkrun", "INPUT is required"),
        ("tkc missing.py", "cannot read missing.py: No such file"),
        ("tkc .", "cannot read .: Is a directory"),
        ("tkc script.py other.py", "unexpected argument 'other.py'"),
        ("tkc script.py --taget sm_80", "did you mean '--target'?"),
        ("tkc script.py --target sm_12345", "sm_80"),
        ("tkc script.py --emit spirv", "cannot emit 'spirv'"),
        ("tkc script.py --emit cubin --json", "name a file with -o"),
        ("tkc script.py --launch -1", "--launch takes a whole number from 0"),
        ("tkc script.py --num-warps four", "--num-warps takes a whole number"),
        ("tkrun script.py --num-warps 3", "--num-warps takes a power of two, not 3"),
        ("tkc script.py --launch 99999999999", "--launch takes a whole number"),
        ("tkc script.py --launch 5", "launch"),
        ("tkc script.py --kernel incremen", "increment"),
        ("tkc script.py -I nowhere", "not a folder"),
        ("tkc script.py -o no/such/folder.ptx", "cannot write no/such/folder.ptx"),
        ("tkrun script.py --device cudda", "did you mean 'cuda'?"),
        ("tkrun script.py --device cuda:x", "unknown device"),
        ("tkrun script.py --device sim:sm_12345", "sm_80"),
        ("tkrun script.py --against gpu", "unknown device"),
        ("tkrun script.py --device sim:sm_80 --target sm_75", "contradicts"),
        ("tkrun script.py --save script.py/out", "cannot create script.py/out"),
        ("tkrun https://example.org/#tk", "cut off"),
        ("tkrun serve --port 70000", "from 0 to 65535"),
        ("tkrun serve --allow-origin *", "not the address of one site"),
        ("tkrun serve --site nowhere", "not a folder"),
    ],
)
def test_bad_usage(shell: Shell, command: str, message: str) -> None:
    shell.run(*command.split()).expect(2, "error: ", message)


@pytest.mark.parametrize("device", ["cuda", "cuda:3", "hip"])
def test_missing_device(shell: Shell, device: str) -> None:
    outcome = shell.tkrun("script.py", "--device", device).expect(3)
    assert outcome.verdict == "verdict: not checked: the run failed"
    shell.tkrun("script.py", "--against", device).expect(3)


def test_without_a_gpu_auto_is_the_cpu(shell: Shell) -> None:
    assert shell.tkrun("script.py").expect(0).stdout.startswith("device: cpu ")
    devices = shell.tkrun("devices").expect(0).stdout
    assert devices.startswith("cpu ") and "sim:sm_80" in devices and "no GPU: " in devices


@pytest.mark.parametrize("program", ["tkc", "tkrun"])
def test_compile_error_is_the_kernels_fault(shell: Shell, program: str) -> None:
    name = shell.write("bad.py", SCRIPT.replace("tl.store(values + index", "tl.store(valeus + index"))
    shell.run(program, name).expect(1, "bad.py:9:14: error: ", "tl.store(valeus", "'values'")
    response = shell.run(program, name, "--json").expect(1).json
    assert (response["ok"], response["status"], response["error"]["kind"]) == (False, 1, "name")
    assert response["error"]["location"] == {"file": "bad.py", "line": 9, "column": 14, "length": 6}
    assert [launch["kernel"] for launch in response["listing"]["launches"]] == ["increment"]


@pytest.mark.parametrize("program", ["tkc", "tkrun"])
def test_without_a_launch_the_kernels_are_listed(shell: Shell, program: str) -> None:
    outcome = shell.run(program, "-", stdin=KERNELS).expect(0, "no launch was found", "--call")
    assert "increment" in outcome.stdout and "copy" in outcome.stdout


@pytest.mark.parametrize("program", ["tkc", "tkrun"])
def test_a_file_without_a_kernel_is_bad_input(shell: Shell, program: str) -> None:
    shell.run(program, "-", stdin="print('hello')\n").expect(2, "neither defines nor launches a kernel")


def test_without_a_launch_there_is_nothing_to_write(shell: Shell) -> None:
    shell.tkc("-", "-o", "out.ptx", stdin=KERNELS).expect(2, "no launch was found")
    shell.tkrun("-", "--save", "out", stdin=KERNELS).expect(2, "no launch was found")
    assert not list(shell.folder.glob("out*"))


@pytest.mark.parametrize("program", ["tkc", "tkrun"])
def test_strict_refuses_what_triton_refuses(shell: Shell, program: str) -> None:
    shell.run(program, "script.py", "-D", "BLOCK=50").expect(0, "remark: ")
    shell.run(program, "script.py", "-D", "BLOCK=50", "--strict").expect(1, "error: ")

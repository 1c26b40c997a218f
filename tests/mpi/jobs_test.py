"""Tests whole jobs under mpirun: the demo beside a single process, and ranks that die or hang."""

import argparse
import array
import json
import os
import random
import re
import signal
import struct
import subprocess
import sys
import tempfile
import time
import traceback
from dataclasses import dataclass
from pathlib import Path

MPIRUN = Path(__file__).resolve().parents[2] / "tools" / "mpirun.sh"
SECONDS_ALLOWED = 300

Word = str | Path


@dataclass
class Programs:
    demo: Path
    mpi_tests: Path


def on_ranks(ranks: int, *command: Word) -> list[Word]:
    return [*command] if ranks == 1 else [MPIRUN, str(ranks), *command]


def run(command: list[Word]) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=SECONDS_ALLOWED,
        check=False,
    )


def output_of(command: list[Word]) -> str:
    ended = run(command)
    assert ended.returncode == 0, ended.stdout
    return ended.stdout


def write_dataset(folder: Path, images: int) -> None:
    draws = random.Random(1)
    for split, count in (("train", images), ("t10k", 20)):
        header = struct.pack(">4I", 0x803, count, 28, 28)
        (folder / f"{split}-images-idx3-ubyte").write_bytes(header + draws.randbytes(count * 784))
        labels = bytes(draws.randrange(10) for _ in range(count))
        (folder / f"{split}-labels-idx1-ubyte").write_bytes(
            struct.pack(">2I", 0x801, count) + labels
        )


def floats_in(checkpoint: Path) -> dict[str, list[float]]:
    """The float32 tensors of a safetensors file."""
    content = checkpoint.read_bytes()
    start = 8 + struct.unpack_from("<Q", content)[0]
    return {
        name: array.array("f", content[start:][slice(*entry["data_offsets"])]).tolist()
        for name, entry in json.loads(content[8:start]).items()
        if entry.get("dtype") == "F32"
    }


def relative_error(actual: list[float], expected: list[float]) -> float:
    error = sum((a - b) ** 2 for a, b in zip(actual, expected, strict=True))
    return float((error / sum(b**2 for b in expected)) ** 0.5)


def test_ranks_match_one_process(programs: Programs, folder: Path) -> None:
    """The last batch has three images, so shards are uneven, and one of four is empty."""
    write_dataset(folder, 2 * 64 + 3)
    results = {}
    for ranks in (1, 2, 4):
        saved = folder / f"{ranks}.safetensors"
        flags: list[Word] = ["--data", folder, "--epochs", "2", "--checkpoint", saved]
        output = output_of(on_ranks(ranks, programs.demo, *flags))
        assert output.count("test accuracy") == 1, output
        assert (f"{ranks} ranks share" in output) == (ranks > 1), output
        results[ranks] = floats_in(saved), float(re.findall(r"loss (\S+)", output)[-1])

    expected, expected_loss = results.pop(1)
    assert len(expected) == 3 * 8, "each variable comes with two moments"
    for ranks, (tensors, loss) in results.items():
        assert abs(loss - expected_loss) < 0.0015, "it is printed to three places"
        for name, values in expected.items():
            error = relative_error(tensors[name], values)
            assert error < 1e-4, f"on {ranks} ranks {name} is off by {error}"


def test_killed_job_resumes(programs: Programs, folder: Path) -> None:
    """An epoch has 157 steps and a save comes every 100, so it is killed within the second."""
    whole, cut = folder / "whole.safetensors", folder / "cut.safetensors"
    train: list[Word] = [programs.demo, "--generated", "--epochs", "3", "--checkpoint"]
    output_of(on_ranks(2, *train, whole))

    note_pid = 'echo $$ >"$0/pid${OMPI_COMM_WORLD_RANK:-$PMI_RANK}"; exec "$@"'
    command = on_ranks(2, "sh", "-c", note_pid, folder, *train, cut)
    quiet = subprocess.DEVNULL
    with subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet) as job:
        saves: set[int] = set()
        while len(saves) < 2:
            assert job.poll() is None, "it ended before its second save"
            time.sleep(0.005)
            if cut.exists():
                saves.add(cut.stat().st_mtime_ns)
        os.kill(int((folder / "pid1").read_text()), signal.SIGKILL)
        assert job.wait(SECONDS_ALLOWED) != 0

    output = output_of(on_ranks(2, *train, cut))
    assert re.search(r"Resuming after step [234]00 of 471", output), output
    assert "epoch 1/3" not in output, output
    assert floats_in(cut) == floats_in(whole)


def test_checkpoint_of_another_run_is_refused(programs: Programs, folder: Path) -> None:
    write_dataset(folder, 5)
    saved = folder / "run.safetensors"
    train: list[Word] = [programs.demo, "--data", folder, "--checkpoint", saved]
    output_of(train)
    assert "Resuming after step 3 of 3" in output_of(on_ranks(2, *train))

    refused = run([*train, "--epochs", "4"])
    assert refused.returncode == 1 and "with --epochs 3" in refused.stdout, refused.stdout

    # As on machines that don't share the file.
    elsewhere: list[Word] = [*train[:-1], folder / "absent"]
    refused = run([*on_ranks(2, *train), ":", "-n", "1", *elsewhere])
    assert refused.returncode != 0 and "the same checkpoint" in refused.stdout, refused.stdout

    saved.write_bytes(saved.read_bytes()[:-1])
    refused = run(train)
    assert refused.returncode == 1 and saved.name in refused.stdout, refused.stdout


def test_hung_rank_ends_the_job(programs: Programs, _folder: Path) -> None:
    ended = run(on_ranks(2, programs.mpi_tests, "[hung]"))
    assert ended.returncode != 0 and "All tests passed" in ended.stdout, ended.stdout


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("demo", type=Path)
    parser.add_argument("mpi_tests", type=Path)
    arguments = parser.parse_args()
    programs = Programs(arguments.demo.resolve(), arguments.mpi_tests.resolve())

    tests = [test for name, test in globals().items() if name.startswith("test_")]
    failed = 0
    for test in tests:
        with tempfile.TemporaryDirectory() as folder:
            try:
                test(programs, Path(folder))
            except (AssertionError, OSError, subprocess.SubprocessError):
                print(f"FAILED {test.__name__}\n{traceback.format_exc()}")
                failed += 1
    print(f"{len(tests) - failed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())

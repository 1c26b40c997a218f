"""Uses `tfe worker` as a person would. Usage: worker_test.py TFE PARAMETER_SERVER_CLIENT."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

TFE, CLIENT = (str(Path(each).resolve()) for each in sys.argv[1:3])


class WorkerTest(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(tempfile.mkdtemp())
        self.addCleanup(shutil.rmtree, self.folder)

    def spawn(self, *words: str, token: str = "") -> "subprocess.Popen[str]":
        process = subprocess.Popen(
            words,
            cwd=self.folder,
            env={**os.environ, "TFE_TOKEN": token},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        self.addCleanup(process.communicate)
        self.addCleanup(process.kill)
        return process

    def start(self, *options: str, token: str = "") -> tuple["subprocess.Popen[str]", str]:
        worker = self.spawn(TFE, "worker", *options, token=token)
        assert worker.stdout is not None
        line = worker.stdout.readline()
        self.assertRegex(line, r"^listening on 127\.0\.0\.1:\d+$")
        return worker, line.split()[-1]

    def output(self, code: int, process: "subprocess.Popen[str]") -> str:
        assert process.stdout is not None
        text: str = process.stdout.read()
        self.assertEqual(process.wait(), code, text)
        return text

    def refusal(self, code: int, *options: str) -> str:
        text = self.output(code, self.spawn(TFE, "worker", *options))
        self.assertNotRegex(text, r"\.[chi]pp:\d")
        return text

    def train(self, address: str, token: str) -> None:
        for client in [self.spawn(CLIENT, address, number, token=token) for number in "01"]:
            self.assertIn("every weight is within", self.output(0, client))

    def test_a_signal_ends_it_cleanly(self) -> None:
        for ending in (signal.SIGINT, signal.SIGTERM):
            worker, _ = self.start()
            worker.send_signal(ending)
            self.assertEqual(self.output(0, worker), "")

    def test_a_token_from_the_environment(self) -> None:
        _, address = self.start(token="right")
        self.assertIn("is wrong", self.output(1, self.spawn(CLIENT, address, "0", token="wrong")))
        self.assertIn("is missing", self.output(1, self.spawn(CLIENT, address, "0")))
        self.train(address, "right")

    def test_a_token_file_however_it_was_saved(self) -> None:
        for encoding in ("ascii", "utf-8-sig", "utf-16"):
            (self.folder / "token").write_bytes("right\r\n".encode(encoding))
            self.train(self.start("--token-file", "token", token="unused")[1], "right")

    def test_the_memory_limit(self) -> None:
        _, address = self.start("--memory-limit", "8")
        self.assertIn("RESOURCE_EXHAUSTED", self.output(1, self.spawn(CLIENT, address, "0")))

    def test_a_port_that_is_taken(self) -> None:
        _, address = self.start()
        self.assertIn(address, self.refusal(1, "--listen", address))

    def test_what_is_refused_before_it_listens(self) -> None:
        (self.folder / "blank").write_text("\n")
        (self.folder / "words").write_text("two words")
        self.assertIn("isn't loopback", self.refusal(2, "--listen", "192.0.2.1:0"))
        self.assertIn("HOST:PORT", self.refusal(2, "--listen", "2222"))
        self.assertIn("absent", self.refusal(2, "--token-file", "absent"))
        self.assertIn("holds no token", self.refusal(2, "--token-file", "blank"))
        self.assertIn("without spaces", self.refusal(2, "--token-file", "words"))
        self.assertIn("go together", self.refusal(2, "--certificate", "words"))
        self.assertIn("PEM", self.refusal(2, "--certificate", "words", "--key", "words"))
        self.assertIn("-1", self.refusal(2, "--client-timeout", "-1"))
        for limit in ("0", "-1", "lots"):
            self.assertIn("--memory-limit", self.refusal(2, "--memory-limit", limit))


if __name__ == "__main__":
    result = unittest.main(argv=sys.argv[:1], exit=False).result
    failed = len(result.failures) + len(result.errors)
    print(f"{result.testsRun - failed} passed, {failed} failed")
    sys.exit(1 if failed else 0)

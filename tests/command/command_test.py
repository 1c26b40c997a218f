"""Uses the tfe command as a person would. Usage: command_test.py TFE MODELS_FOLDER."""

import json
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import numpy as np

TFE, MODELS = Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve()
MLP = MODELS / "mlp" / "saved_model"
FEATURES = f"features={MODELS / 'mlp' / 'inputs' / 'features.npy'}"

GRAPH = """
node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } }
       attr { key: "shape" value { shape { dim { size: -1 } } } } }
node { name: "neg" op: "Neg" input: "x" }
node { name: "a\\"] evil [\\033" op: "Mystery" input: "neg" }
node { name: "riddle" op: "Riddle" input: "neg" }
node { name: "product" op: "MatMul" input: "x" input: "x" }
node { name: "enter" op: "Enter" input: "x" attr { key: "frame_name" value { s: "loop" } } }
node { name: "merge" op: "Merge" input: "enter" input: "next" }
node { name: "switch" op: "Switch" input: "merge" input: "merge" }
node { name: "next" op: "NextIteration" input: "switch:1" }
node { name: "never" op: "Exit" input: "switch" }
versions { producer: 1000 }
"""

READER = """
node { name: "path" op: "Const" attr { key: "dtype" value { type: DT_STRING } }
       attr { key: "value" value { tensor { dtype: DT_STRING string_val: "link" } } } }
node { name: "text" op: "ReadFile" input: "path" }
"""

# This shared name is TensorFlow's way of saying that there is none.
ANONYMOUS_VARIABLE = """
node { name: "v" op: "VarHandleOp" attr { key: "dtype" value { type: DT_FLOAT } }
       attr { key: "shape" value { shape { dim { size: 3 } } } }
       attr { key: "shared_name" value { s: "cd2c89b7-88b7-44c8-ad83-06c2a9158347" } } }
node { name: "read" op: "ReadVariableOp" input: "v" attr { key: "dtype" value { type: DT_FLOAT } } }
"""

FOUR_BIT_INPUT = """
meta_graphs {
  meta_info_def { tags: "serve" }
  graph_def {
    node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_INT4 } } }
  }
  signature_def { key: "serving_default" value {
    inputs { key: "x" value { name: "x:0" dtype: DT_INT4 } }
    outputs { key: "y" value { name: "x:0" dtype: DT_INT4 } }
  } }
}
"""


class CommandTest(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(tempfile.mkdtemp())
        self.addCleanup(shutil.rmtree, self.folder)
        (self.folder / "graph.pbtxt").write_text(GRAPH)
        np.save(self.folder / "x.npy", np.array([1, 2], np.float32))

    def tfe(self, code: int, *words: object) -> str:
        """What it printed: to stdout if it should succeed, and else to either stream."""
        command = [str(word) for word in (TFE, *words)]
        run = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, check=False)
        self.assertEqual(run.returncode, code, run.stderr)
        self.assertNotRegex(run.stderr, r"\.[chi]pp:\d")
        self.assertNotIn("\x1b", run.stdout + run.stderr)
        return run.stdout if code == 0 else run.stdout + run.stderr

    def test_help_and_usage(self) -> None:
        self.assertIn("Exit codes", self.tfe(0, "--help"))
        self.assertIn("--signature", self.tfe(0, "run", "--help"))
        self.assertIn("inspect", self.tfe(2))
        self.assertIn("expected inspect, run", self.tfe(2, MLP))
        self.assertIn("NAME=FILE.npy", self.tfe(2, "run", MLP, "--input", "features"))
        self.assertIn("identifier", self.tfe(2, "ops", MLP, "--name", "a b"))
        for device in ("gpu", "cuda:", "cuda:-1", "cuda:1x"):
            self.assertIn("cpu, cuda or cuda:N", self.tfe(2, "run", MLP, "--device", device))
        self.assertRegex(self.tfe(2, "run", MLP, "--device", "cuda:999"), "CUDA|GPU")

    def test_inspect(self) -> None:
        text = self.tfe(0, "inspect", MLP, "--signature", "serving_default")
        self.assertIn("features: float32 [-1,20]", text)
        self.assertRegex(text, r"3  MatMul")
        self.assertRegex(text, r"parameters: \d+ in 6 variables")
        self.assertIn("unsupported: nothing", text)

    def test_inspect_counts_a_variable_without_a_name(self) -> None:
        (self.folder / "variable.pbtxt").write_text(ANONYMOUS_VARIABLE)
        self.assertIn("parameters: 3 in 1 variables", self.tfe(0, "inspect", "variable.pbtxt"))

    def test_inspect_lists_and_draws_what_is_unsupported(self) -> None:
        text = self.tfe(4, "inspect", "graph.pbtxt", "--dot", "graph.dot")
        self.assertIn("unsupported: op Mystery", text)
        self.assertIn("unsupported: op Riddle", text)
        picture = (self.folder / "graph.dot").read_text()
        self.assertIn(r'label="Mystery\na\"] evil [\\x1b", style=filled', picture)
        self.assertIn("n0 -> n1;", picture)

    def test_run_prints_or_saves(self) -> None:
        self.assertIn("[-1. -2.]", self.tfe(0, "run", "graph.pbtxt", "-i", "x=x.npy", "-o", "neg"))
        self.tfe(0, "run", "-i", "x:0=x.npy", "-o", "neg:0=a=b.npy", "graph.pbtxt")
        self.assertEqual(np.load(self.folder / "a=b.npy").tolist(), [-1, -2])
        self.assertIn("output_0: float32 [4,10]", self.tfe(0, "run", MLP, "--input", FEATURES))

    def test_a_target_may_be_spelled_as_an_edge(self) -> None:
        for target in ("^neg", "neg:0"):
            self.assertIn("Neg", self.tfe(0, "ops", "graph.pbtxt", "-o", "x", "--target", target))

    def test_a_graph_follows_links_only_if_asked(self) -> None:
        (self.folder / "note").write_text("hello")
        (self.folder / "model").mkdir()
        (self.folder / "model" / "link").symlink_to("../note")
        (self.folder / "model" / "graph.pbtxt").write_text(READER)
        self.assertIn("symbolic link", self.tfe(1, "run", "model/graph.pbtxt"))
        self.assertIn("hello", self.tfe(0, "run", "model/graph.pbtxt", "--follow-links"))

    def test_failures_have_their_own_codes(self) -> None:
        graph = ("run", "graph.pbtxt", "-i", "x=x.npy", "-o")
        self.assertRegex(self.tfe(1, *graph, "product"), 'tfe: MatMul: .*in node "product"')
        self.assertIn("no node named", self.tfe(5, *graph, "y, in node z"))
        self.tfe(1, *graph, "never", "--timeout", "0.05")
        self.assertIn("absent", self.tfe(1, *graph, "neg=absent/y.npy"))
        self.assertIn("absent", self.tfe(3, "run", "absent"))
        self.assertIn("op Riddle", self.tfe(4, *graph, "riddle"))
        self.assertIn("features", self.tfe(5, "run", MLP, "-i", "x=x.npy"))
        self.assertIn("[-1,20]", self.tfe(5, "run", MLP, "-i", "features=x.npy"))
        self.assertIn("output_0", self.tfe(5, "run", MLP, "-i", FEATURES, "-o", "y=y.npy"))
        self.assertIn("serving_default", self.tfe(5, "run", MLP, "-s", "other"))

    def test_a_missing_dtype_counts_as_unsupported(self) -> None:
        (self.folder / "saved_model.pbtxt").write_text(FOUR_BIT_INPUT)
        self.assertIn("dtype that tfe lacks", self.tfe(4, "run", "."))

    def test_hints(self) -> None:
        self.assertIn("takes x:0 float32 [-1]", self.tfe(5, "run", "graph.pbtxt", "-o", "neg"))
        self.assertIn("hint: with --output", self.tfe(4, "run", "graph.pbtxt", "-i", "x=x.npy"))
        (self.folder / "photo.pbtxt").write_text(GRAPH.replace("Riddle", "DecodeJpeg"))
        for action in ("inspect", "run"):
            self.assertIn("feed pixels", self.tfe(4, action, "photo.pbtxt", "-o", "riddle"))

    def test_other_kinds_of_file_are_recognised(self) -> None:
        (self.folder / "model.pb").write_text("version https://git-lfs.github.com/spec/v1\n")
        (self.folder / "model.h5").write_bytes(b"\x89HDF\r\n\x1a\n" + bytes(100))
        for action in ("inspect", "run", "bench", "ops"):
            self.assertIn("git lfs pull", self.tfe(3, action, "model.pb"))
            self.assertIn("export", self.tfe(3, action, "model.h5"))

    def test_bench(self) -> None:
        text = self.tfe(0, "bench", MLP, "--seconds", "0", "--size", "3", "--trace", "trace.json")
        self.assertIn("features: float32 [3,20]", text)
        self.assertIn("median", text)
        self.assertRegex(text, r"% +1  Softmax")
        self.assertIn("Softmax", json.dumps(json.loads((self.folder / "trace.json").read_text())))

    def test_ops(self) -> None:
        text = self.tfe(0, "ops", MLP, "--name", "mine")
        self.assertIn("inline tfe::OpTable mine()", text)
        self.assertIn("tfe::ops::MatMul, tfe::DTypeSet{Float32}", text)
        self.assertNotIn("Conv2D", text)

    def test_the_examples_table_is_what_ops_prints(self) -> None:
        kept = (MODELS.parent.parent / "examples" / "model_op_table.hpp").read_text()
        printed = self.tfe(0, "ops", MODELS / "word_embedding" / "saved_model")
        self.assertEqual("".join(printed.split()), "".join(kept.split()))


if __name__ == "__main__":
    result = unittest.main(argv=sys.argv[:1], exit=False).result
    failed = len(result.failures) + len(result.errors)
    print(f"{result.testsRun - failed} passed, {failed} failed")
    sys.exit(1 if failed else 0)

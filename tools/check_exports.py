"""Runs models that tfe exported in TensorFlow, and compares their outputs with tfe's.

The program tests/graph/export_cases.cpp fills the folder. A SavedModel runs twice: through
tf.saved_model.load, and through the session loader, whose route the C API takes too. This needs
TensorFlow, and ends with "N passed, N failed", counting each output of each run.
"""

import argparse
import json
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from google.protobuf import text_format
from run_cases import Array, difference

Arrays = dict[str, Array]
# From a signature's name, its inputs and the names of the outputs that are wanted.
Runner = Callable[[str, Arrays, list[str]], Arrays]


def python_runner(model: Path) -> Runner:
    loaded = tf.saved_model.load(str(model))

    def run(signature: str, inputs: Arrays, wanted: list[str]) -> Arrays:
        arguments = {name: tf.constant(array) for name, array in inputs.items()}
        outputs = loaded.signatures[signature](**arguments)
        return {name: outputs[name].numpy() for name in wanted}

    return run


def session_runner(model: Path) -> Runner:
    session = tf.compat.v1.Session(graph=tf.Graph())
    with session.graph.as_default():
        meta = tf.compat.v1.saved_model.loader.load(session, ["serve"], str(model))

    def run(signature: str, inputs: Arrays, wanted: list[str]) -> Arrays:
        tensors = meta.signature_def[signature]
        feeds = {tensors.inputs[name].name: array for name, array in inputs.items()}
        return dict(session.run({name: tensors.outputs[name].name for name in wanted}, feeds))

    return run


def graph_runner(model: Path) -> Runner:
    definition = tf.compat.v1.GraphDef()
    if model.suffix == ".pbtxt":
        text_format.Parse(model.read_text(), definition)
    else:
        definition.ParseFromString(model.read_bytes())
    session = tf.compat.v1.Session(graph=tf.Graph())
    with session.graph.as_default():
        tf.import_graph_def(definition, name="")
    return lambda _, inputs, wanted: dict(session.run({name: name for name in wanted}, inputs))


def check(run: Runner, folder: Path, case: dict[str, Any]) -> Iterator[str]:
    """For each output of each call, what is wrong with it, if anything."""
    for call in case.get("calls", [case]):
        inputs = {name: np.load(folder / file) for name, file in call["inputs"].items()}
        outputs = run(call.get("signature", ""), inputs, list(call["outputs"]))
        for name, file in call["outputs"].items():
            actual, expected = np.asarray(outputs[name]), np.load(folder / file)
            fault = difference(actual, expected, case["rtol"], case["atol"])
            yield fault and f"{name} {fault}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path, help="searched for cases")
    paths = [path for each in parser.parse_args().folders for path in sorted(each.rglob("*.json"))]

    passed = failed = 0
    runners: dict[tuple[Path, str], Runner] = {}
    for path in paths:
        case = json.loads(path.read_text())
        model = path.parent / case["model"]
        for route in [python_runner, session_runner] if model.is_dir() else [graph_runner]:
            key = (model, route.__name__)
            try:
                if key not in runners:
                    runners[key] = route(model)
                faults = list(check(runners[key], path.parent, case))
            except (tf.errors.OpError, ValueError, TypeError) as error:
                faults = [str(error).strip()]
            for fault in filter(None, faults):
                print(f"FAILED {path} in {route.__name__}: {fault}", flush=True)
            passed += faults.count("")
            failed += len(faults) - faults.count("")
    print(f"{passed} passed, {failed} failed")
    return 1 if failed or not passed else 0


if __name__ == "__main__":
    sys.exit(main())

"""Writes a GraphDef that holds ops' inputs beside the outputs that TensorFlow computes for them.

A case's nodes are NAME/actual_I and NAME/expected_I, with NAME/tolerance and NAME/init, a target to
run first. NAME/fails in place of the expected values says that TensorFlow refuses it.
tests/graph/op_cases_test.cpp runs every .pb file here. Each family's script writes its own.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import tensorflow as tf

v1 = tf.compat.v1


class Recorder:
    def __init__(self, family: str) -> None:
        self.path = Path(__file__).with_name(f"{family}.pb")
        self.merged = v1.GraphDef()
        self.names: set[str] = set()

    def case(
        self, name: str, build: Callable[[], Any], tolerance: float = 1e-5, fails: bool = False
    ) -> None:
        """`build` returns tensors, nested in any way. Floats pass within tolerance * (1 + |x|)."""
        assert name not in self.names and "/" not in name, name
        self.names.add(name)
        with tf.Graph().as_default() as graph, graph.name_scope(name):
            made = tf.nest.flatten(build(), expand_composites=True)
            actual = [tf.identity(each, name=f"actual_{i}") for i, each in enumerate(made)]
            variables = v1.variables_initializer(v1.global_variables(), name="init_variables")
            init = tf.group(variables, v1.tables_initializer(), name="init")
            tf.constant(tolerance, tf.float64, name="tolerance")
            try:
                with v1.Session() as session:
                    session.run(init)
                    expected = session.run(actual)
            except tf.errors.OpError:
                if not fails:
                    raise
                tf.no_op(name="fails")
            else:
                assert not fails, f"TensorFlow accepts {name}"
                for i, value in enumerate(expected):
                    tf.constant(value, actual[i].dtype, name=f"expected_{i}")
        self._merge(graph.as_graph_def())

    def _merge(self, graph: Any) -> None:
        self.merged.node.extend(graph.node)
        self.merged.versions.CopyFrom(graph.versions)
        known = {each.signature.name for each in self.merged.library.function}
        fresh = [each for each in graph.library.function if each.signature.name not in known]
        self.merged.library.function.extend(fresh)

    def save(self) -> None:
        self.path.write_bytes(self.merged.SerializeToString(deterministic=True))
        print(f"{self.path.name}: {len(self.names)} cases, {self.path.stat().st_size} bytes")

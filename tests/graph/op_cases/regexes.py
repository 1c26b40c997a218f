"""Records the ops on regular expressions, which only a build with RE2 has."""

from functools import partial

import tensorflow as tf
from recorder import Recorder

raw = tf.raw_ops
recorder = Recorder("regexes")
TEXT = [["", "Hello, wörld!"], ["a1b22 c", b"\xff\n"]]
RULES = [(r"[!-/]", ""), (r"(\d+)(\w)?", r"<\2\1\0\\>"), ("x*", "-"), (r"\pL", "L"), ("a", r"\3")]

for i, (pattern, rewrite) in enumerate(RULES):
    for kind, op in (("static", raw.StaticRegexReplace), ("dynamic", raw.RegexReplace)):
        replace = partial(op, input=TEXT, pattern=pattern, rewrite=rewrite)
        recorder.case(f"replace_{kind}_{i}", replace)
        recorder.case(f"replace_once_{kind}_{i}", partial(replace, replace_global=False))
for kind, op in (("static", raw.StaticRegexFullMatch), ("dynamic", raw.RegexFullMatch)):
    for i, pattern in enumerate([".*", r"(?i)hello.{7}!|\w"]):
        recorder.case(f"match_{kind}_{i}", partial(op, input=TEXT, pattern=pattern))
    for i, pattern in enumerate(["(", "(?=a)", "((a{100}){100}){100}"]):
        recorder.case(f"bad_{kind}_{i}", partial(op, input=TEXT, pattern=pattern), fails=True)
recorder.save()

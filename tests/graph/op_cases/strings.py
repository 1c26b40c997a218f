"""Records the ops on strings: editing, splitting, joining, printing, decoding and hashing."""

from functools import partial
from typing import Any

import numpy as np
import tensorflow as tf
from recorder import Recorder

raw = tf.raw_ops
recorder = Recorder("strings")
WORDS = [["", " a b\t"], ["Ünï çödé", "\n\v\f\rx\0Y "]]
DAMAGED = [
    b"\xe2\x82A",
    b"\xf0\x9f\x98",
    b"\xed\xa0\x80",
    b"\xc0\x80\xe0\x80\x80",
    b"\xf4\x90\x80\x80\xf0\x8f",
    b"\xef\xbb\xbfa\x01\x7f\xef\xbf\xbe\xef\xbf\xbd",
    "aé€😀\U0010ffff".encode(),
    b"",
]


def hidden(value: Any, dtype: Any = None) -> Any:
    """Keeps a shape from the checks that TensorFlow makes while it builds a graph."""
    return tf.compat.v1.placeholder_with_default(tf.constant(value, dtype), None)


def case(name: str, op: Any, *args: Any, **kwargs: Any) -> None:
    recorder.case(name, partial(op, *args, **kwargs), tolerance=0)


def refused(name: str, op: Any, **kwargs: Any) -> None:
    """Lists are passed with their shapes hidden."""

    def build() -> Any:
        return op(**{k: hidden(v) if isinstance(v, list) else v for k, v in kwargs.items()})

    recorder.case(name, build, fails=True)


def editing() -> None:
    letters = ["ΟΔΟΣ Σ ΔΣ. ΔΣΔ Δ.Σ ΔΣ\u0301Δ İ ẞ Ǆǅ Ёж Ա 𐐀𐐨 ß ŉ ﬁ ᾳ ΐ Āā 漢", "@AZ[`az{"]
    for name, op in (("lower", tf.strings.lower), ("upper", tf.strings.upper)):
        case(f"{name}_ascii", op, letters)
        case(f"{name}_utf8", op, [each.encode() for each in letters] + DAMAGED, "utf-8")
    case("strip", tf.strings.strip, [*WORDS, ["  ", "\xa0a\x1c"]])
    for unit in ("BYTE", "UTF8_CHAR"):
        case(f"length_{unit}", tf.strings.length, DAMAGED, unit=unit)
        text = ["añb€c", "😀😀😀😀"]
        positions = [[0], [1], [4], [-1], [-4], [-3], [1]]
        lengths = [[2], [99], [1], [1], [2], [9], [-1]]
        case(f"substr_{unit}", tf.strings.substr, text, positions, lengths, unit=unit)
        case(f"substr_scalar_{unit}", tf.strings.substr, WORDS, 0, 3, unit=unit)
        refused(f"substr_past_{unit}", raw.Substr, input="abc", pos=4, len=1, unit=unit)
        refused(f"substr_before_{unit}", raw.Substr, input="abc", pos=-4, len=1, unit=unit)
    refused("substr_shapes", raw.Substr, input="abc", pos=[0], len=[1, 2])


def splitting() -> None:
    lines = ["", " a  b c ", ",a,,b;", "a<>b<><>", " ", "é", " a "]
    for i, delimiter in enumerate(["", " ", ",;"]):
        for skip in (True, False):
            case(
                f"split_{i}_{skip}",
                raw.StringSplit,
                input=lines,
                delimiter=delimiter,
                skip_empty=skip,
            )
    for i, sep in enumerate(["", ",", "<>"]):
        for most in (-1, 0, 1, 2):
            case(f"split2_{i}_{most}", raw.StringSplitV2, input=lines, sep=sep, maxsplit=most)
    case("split_nothing", raw.StringSplitV2, input=np.array([], "S1"), sep="")
    refused("split_matrix", raw.StringSplitV2, input=WORDS, sep="")
    refused("split_separators", raw.StringSplit, input=lines, delimiter=["a", "b"])
    grams = partial(raw.StringNGrams, separator="|", left_pad="<", right_pad=">>")
    tokens = {"data": list("abcdef"), "data_splits": [0, 4, 4, 5, 6]}
    for i, (widths, pad, keep) in enumerate(
        [
            ((2,), 0, False),
            ((1, 3), -1, False),
            ((4, 2), 1, False),
            ((3,), 0, True),
            ((6,), 2, True),
        ]
    ):
        case(
            f"ngrams_{i}",
            grams,
            **tokens,
            ngram_widths=widths,
            pad_width=pad,
            preserve_short_sequences=keep,
        )
    pairs = partial(grams, ngram_widths=(2,), pad_width=1, preserve_short_sequences=False)
    case("ngrams_nothing", pairs, data=np.array([], "S1"), data_splits=np.zeros(3, np.int64))
    refused("ngrams_falling", pairs, data=list("abc"), data_splits=[0, 2, 1, 3])
    refused("ngrams_past", pairs, data=list("abc"), data_splits=[0, 4])


def joining() -> None:
    cube = np.array(list("abcdefghijkl")).reshape(2, 3, 2)
    case("join", tf.strings.join, [WORDS, "-", WORDS], ", ")
    case("join_scalars", tf.strings.join, ["a", ""], "+")
    recorder.case(
        "join_shapes", lambda: tf.strings.join([hidden(["a"]), hidden(["a", "b"])]), fails=True
    )
    for i, axes in enumerate([[], [0], [-1], [0, 2], [2, 0], [1, 2, 0]]):
        indices = np.array(axes, np.int32)
        case(
            f"reduce_{i}",
            raw.ReduceJoin,
            inputs=cube,
            reduction_indices=indices,
            separator="-",
            keep_dims=i % 2 == 0,
        )
    case("reduce_all", tf.strings.reduce_join, cube)
    case("reduce_empty", tf.strings.reduce_join, cube[:, :0], 1, separator="-")
    refused("reduce_axis", raw.ReduceJoin, inputs=WORDS, reduction_indices=[2])
    segments = tf.strings.unsorted_segment_join
    case("segments_rows", segments, [*WORDS, ["p", "q"]], [2, 0, 2], 4, ":")
    case("segments_all", segments, cube[0], [[1, 0], [1, 1], [0, 0]], 2)
    refused("segments_id", segments, inputs=["a"], segment_ids=[1], num_segments=1)
    case("add", raw.Add, x=cube[:, :1], y=cube[0, :, :1])


def comparing() -> None:
    for name, op in (("equal", raw.Equal), ("not_equal", raw.NotEqual)):
        case(name, op, x=[["a"], [""], ["a\0"]], y=["a", "", "b"])
        case(f"{name}_apart", op, x=["a", "b"], y=["a"] * 3, incompatible_shape_error=False)
        refused(f"{name}_shapes", op, x=["a", "b"], y=["a"] * 3)
    words = ["b", "", "a", "b", "", "b"]
    case("unique", raw.Unique, x=words)
    case("counts", raw.UniqueWithCounts, x=words, out_idx=tf.int64)
    case("counts_numbers", raw.UniqueWithCounts, x=[2.5, 0.0, -0.0, 2.5, 1.0])
    case("counts_nothing", raw.UniqueWithCounts, x=np.array([], np.int64))
    refused("unique_matrix", raw.Unique, x=WORDS)


def printing() -> None:
    reals = np.array([1.5, -0.0, 0.125, 2.5, 1e10, -1e-7, 123456.789, np.inf, -np.inf, np.nan])
    styles: list[dict[str, Any]] = [
        {},
        {"precision": 0},
        {"precision": 2, "width": 9, "fill": "0"},
        {"scientific": True, "fill": "+"},
        {"shortest": True, "width": 7, "fill": "-"},
        {"shortest": True, "precision": 0, "fill": " "},
        {"shortest": True, "fill": "#"},
    ]
    for i, style in enumerate(styles):
        case(f"print_{i}", tf.as_string, reals.astype("f" if i % 2 else "d"), **style)
    for i, fill in enumerate(["", " ", "+", "-", "0"]):
        case(f"print_integers_{i}", tf.as_string, [0, -3, -(2**63)], width=4, fill=fill)
    for dtype in (np.int8, np.uint8, np.uint64, np.bool_, np.float16, np.complex64):
        case(f"print_{dtype.__name__}", tf.as_string, np.array([0, 65, -1]).astype(dtype), fill="+")
    case("print_strings", tf.as_string, ["a", "abcde"], width=3)
    refused("print_precision", tf.as_string, input=1, precision=2)
    refused("print_fill", tf.as_string, input=1, fill="x")
    tensors = [
        np.arange(56, dtype="f").reshape(7, 8) / 3,
        np.arange(27).reshape(3, 3, 3),
        ["a\n\"é'\\\1", "b"],
        reals / 3,
        [True],
        np.zeros((2, 0)),
        np.float16(0.3),
        "s",
    ]
    for ends in (3, 1, -1):
        case(f"format_{ends}", tf.strings.format, "<{}>" * len(tensors), tensors, summarize=ends)
    case("format_nothing", tf.strings.format, "plain", [])


def decoding() -> None:
    reals = [" 1 ", "+1", "-0", "0x1F", "0x1.8p1", "1e999", "-1e-999", "-Infinity", "NaN", "1."]
    reals += [".5", "010", "1e-40", "0." + "1" * 40, "1" * 400, "0." + "0" * 400 + "1"]
    number = tf.strings.to_number
    for dtype in (tf.float32, tf.float64):
        case(f"number_{dtype.name}", number, reals, dtype)
    for dtype in (tf.int32, tf.int64, tf.uint32, tf.uint64):
        case(
            f"number_{dtype.name}", number, ["\n+1\t", "010", str(dtype.min), str(dtype.max)], dtype
        )
        refused(f"number_over_{dtype.name}", number, input=str(dtype.max + 1), out_type=dtype)
    for i, text in enumerate(["", "1,0", "+-1", "- 1", "1f", "0x"]):
        refused(f"number_bad_{i}", number, input=text)
    refused("number_fraction", number, input="1.0", out_type=tf.int32)
    data = [[bytes(range(1, 17))], [bytes(range(60, 76))]]
    for dtype in (tf.uint8, tf.int16, tf.float32, tf.complex64):
        for little in (True, False):
            case(f"raw_{dtype.name}_{little}", tf.io.decode_raw, data, dtype, little)
    case("raw_empty", tf.io.decode_raw, ["", ""], tf.int16)
    case("raw_padded", tf.io.decode_raw, [b"\1\2\3", b"", b"abcdef"], tf.int16, False, 4)
    refused("raw_uneven", raw.DecodeRaw, bytes=["ab", "a"], out_type=tf.uint8)
    refused("raw_partial", raw.DecodeRaw, bytes=["abc"], out_type=tf.int16)
    for pad in (True, False):
        case(f"base64_{pad}", tf.io.encode_base64, [b"a", b"\xfb\xff", *DAMAGED], pad)
    case("base64_decode", tf.io.decode_base64, ["", "YQ", "YQ==", "YWI=", "-_8", "YWJjZGVm"])
    for i, text in enumerate(["Y", "YQ=", "+/8", "YWJj===="]):
        refused(f"base64_bad_{i}", tf.io.decode_base64, input=text)


def csv() -> None:
    defaults = [[1.5], ["none"], np.array([], np.int64)]
    decode = partial(tf.io.decode_csv, record_defaults=defaults)
    case("csv", decode, [['2,"a,""b""\n",3', ", x ,4"], ['"1e3",NA, 5', '\n7,"",6']], na_value="NA")
    case("csv_last_empty", tf.io.decode_csv, "a;", [[""], [7]], ";")
    case("csv_no_quotes", decode, ['1,"a,2'], use_quote_delim=False)
    case("csv_select", decode, ['x,1,y,,3,"bad'], select_cols=[1, 3, 4])
    for i, text in enumerate(
        ["1,a", "1,a,2,3", "1,a,", "x,a,2", '1,"a,2', '1,a",2', '1,"a"b,2', "1,a,2\r", ""]
    ):
        refused(f"csv_bad_{i}", decode, records=text)


def unicode() -> None:
    for errors in ("replace", "ignore"):
        policy = {"errors": errors, "replacement_char": 63}
        reading = {
            "input": DAMAGED,
            "input_encoding": "UTF-8",
            "replace_control_characters": True,
            **policy,
        }
        case(f"decode_{errors}", raw.UnicodeDecodeWithOffsets, **reading)
        for encoding in ("UTF-8", "UTF-16-BE", "UTF-32-BE"):
            case(
                f"transcode_{errors}_{encoding}",
                raw.UnicodeTranscode,
                **reading,
                output_encoding=encoding,
            )
            codes = [65, 0xD800, 0xFFFE, 0xFDD0, 0x1F600, 0x110000, -1, 0x7FF, 0x800]
            case(
                f"encode_{errors}_{encoding}",
                raw.UnicodeEncode,
                input_values=codes,
                input_splits=[0, 0, 3, 9],
                output_encoding=encoding,
                **policy,
            )
    wide = [
        b"\xff\xfea\0\0\0",
        b"\0\0\xfe\xff\0\0\0a",
        b"\xd8\0\0a\0",
        b"\xd8\0\0",
        b"\xfe\xff\0a",
        b"\xd8=\xde\0",
        b"\xff\xfe\0\0\0\xf6\1\0",
    ]
    decode = raw.UnicodeDecodeWithOffsets
    for encoding in ("utf16le", "UTF-16-BE", "UTF-32-LE", "latin1", "US-ASCII"):
        case(f"decode_{encoding}", decode, input=wide, input_encoding=encoding)
    # One at a time, since TensorFlow lets a byte order mark carry over into the next string.
    for encoding in ("UTF-16", "UTF-32"):
        for i, text in enumerate(wide):
            case(f"decode_{encoding}_{i}", decode, input=text, input_encoding=encoding)
    case("decode_int32", raw.UnicodeDecode, input=WORDS, input_encoding="utf8", Tsplits=tf.int32)
    refused(
        "decode_strict", raw.UnicodeDecode, input=DAMAGED, input_encoding="UTF-8", errors="strict"
    )
    encode = partial(raw.UnicodeEncode, output_encoding="UTF-8", errors="strict")
    refused("encode_strict", encode, input_values=[0xD800], input_splits=[0, 1])
    refused("encode_splits", encode, input_values=[65], input_splits=[0, 2])


def hashing() -> None:
    noise = np.random.default_rng(0).bytes(300)
    lengths = [*range(70), 127, 128, 129, 191, 192, 193, 300]

    def prefixes() -> Any:
        return tf.strings.substr(noise, [0] * len(lengths), lengths)

    most = 2**63 - 1
    strong = partial(tf.strings.to_hash_bucket_strong, key=[-5, 2**40 + 1])
    for name, op in (
        ("farm", tf.strings.to_hash_bucket_fast),
        ("murmur", tf.strings.to_hash_bucket),
        ("sip", strong),
    ):
        case(f"hash_{name}", lambda op=op: op(prefixes(), most))
        case(f"hash_{name}_few", op, WORDS, 7)
    case("fingerprint_strings", lambda: tf.fingerprint(prefixes()))
    case("fingerprint_rows", tf.fingerprint, WORDS)
    case("fingerprint_numbers", tf.fingerprint, np.arange(24, dtype="f").reshape(2, 3, 4))
    recorder.case("fingerprint_md5", lambda: tf.fingerprint([1], hidden("md5")), fails=True)


def crossing() -> None:
    def features() -> list[Any]:
        words = tf.SparseTensor([[0, 0], [0, 1], [2, 0]], ["a", "b", "c"], [3, 2])
        numbers = np.array([-7, 1, 2**40, 5])
        sparse = tf.SparseTensor([[0, 0], [1, 0], [2, 0], [2, 1]], numbers, [3, 2])
        return [tf.constant([["x", "y"]] * 3), words, sparse, tf.constant([[1], [2], [2**35]])]

    def hashed(count: int, strong: bool) -> Any:
        dense, words, sparse, numbers = features()
        return raw.SparseCrossHashed(
            indices=[words.indices, sparse.indices],
            values=[words.values, sparse.values],
            shapes=[words.dense_shape, sparse.dense_shape],
            dense_inputs=[dense] if strong else [dense, numbers],
            num_buckets=count,
            strong_hash=strong,
            salt=[3, 4],
        )

    def with_ragged() -> list[Any]:
        return [*features(), tf.ragged.constant([["r", "s"], [], ["t"]])][::-1]

    def old_strings() -> Any:
        return raw.SparseCross(
            indices=[],
            values=[],
            shapes=[],
            dense_inputs=[WORDS, [["p"], ["q"]]],
            hashed_output=False,
            num_buckets=0,
            hash_key=0,
            out_type=tf.string,
            internal_type=tf.string,
        )

    case("cross", lambda: tf.sparse.cross(features(), separator="+"))
    case("cross_old", old_strings)
    case("cross_hashed", lambda: tf.sparse.cross_hashed(features()))
    case("cross_buckets", lambda: tf.sparse.cross_hashed(features(), 100, hash_key=9))
    case("cross_unkeyed", hashed, 0, False)
    case("cross_strong", hashed, 1000, True)
    case("cross_ragged", lambda: tf.ragged.cross(with_ragged()))
    case("cross_ragged_hashed", lambda: tf.ragged.cross_hashed(with_ragged(), 1000))
    recorder.case(
        "cross_batches", lambda: tf.sparse.cross([hidden([["a"]]), *features()]), fails=True
    )


for family in (
    editing,
    splitting,
    joining,
    comparing,
    printing,
    decoding,
    csv,
    unicode,
    hashing,
    crossing,
):
    family()
recorder.save()

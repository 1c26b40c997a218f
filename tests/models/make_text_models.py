"""Exports tiny text and tabular SavedModels, each with inputs and what TensorFlow computes.

    python make_text_models.py [--into FOLDER] [NAME...]

It needs TensorFlow with Keras 3. Strings are stored as NumPy's fixed-width bytes.
"""

import argparse
import json
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf

v1 = tf.compat.v1
layers = keras.layers
Arrays = dict[str, Any]

WORDS = ["the", "film", "was", "good", "bad", "not", "a", "café", "##", "very"]
REVIEWS = ["The film was GOOD!", "", "not a very  good café, 42 times", "bad, bad... très bad"]


def strings(values: Any) -> Any:
    return np.char.encode(np.array(values), "utf-8")


def weights(*shape: int) -> Any:
    return np.random.default_rng(shape).normal(size=shape).astype(np.float32)


def write_vocabulary(scratch: Path) -> str:
    path = scratch / "tokens.txt"
    path.write_text("".join(f"{word}\n" for word in WORDS), encoding="utf-8")
    return str(path)


def export_keras(inputs: Any, outputs: Any, path: Path) -> None:
    keras.Model(inputs, outputs).export(str(path), verbose=False)


def text_classifier(path: Path, _scratch: Path) -> Arrays:
    """TextVectorization into an embedding, and into tf-idf weights of bigrams."""
    text = keras.Input((), dtype="string", name="text")
    tokens = layers.TextVectorization(vocabulary=WORDS, output_sequence_length=6)
    embedded = layers.Embedding(tokens.vocabulary_size(), 4)(tokens(text))
    bigrams = layers.TextVectorization(ngrams=2, output_mode="tf_idf", max_tokens=12)
    bigrams.adapt(REVIEWS[::2])
    features = layers.Concatenate()([layers.GlobalAveragePooling1D()(embedded), bigrams(text)])
    export_keras(text, layers.Dense(2)(features), path)
    return {"text": strings(REVIEWS)}


def tabular(path: Path, scratch: Path) -> Arrays:
    """Keras's layers for categorical features."""
    word = keras.Input((1,), dtype="string", name="word")
    code = keras.Input((1,), dtype="int64", name="code")
    crossed = layers.HashedCrossing(11)((word, code))
    features = [
        layers.StringLookup(
            vocabulary=write_vocabulary(scratch), num_oov_indices=3, output_mode="one_hot"
        )(word),
        layers.IntegerLookup(vocabulary=[10, 20, -5], num_oov_indices=2, output_mode="count")(code),
        layers.Hashing(8, salt=[1, 2], output_mode="multi_hot")(word),
        layers.CategoryEncoding(9)(layers.Hashing(9, mask_value=20)(code)),
        layers.CategoryEncoding(11)(crossed),
    ]
    flat = [layers.Flatten()(keras.ops.cast(each, "float32")) for each in features]
    export_keras([word, code], layers.Concatenate()(flat), path)
    return {
        "word": strings([["film"], ["café"], ["unknown"], [""]]),
        "code": np.array([[10], [20], [2**40], [-5]]),
    }


def word_embedding(path: Path, scratch: Path) -> Arrays:
    """The design of the NNLM sentence embeddings."""
    module = tf.Module()
    source = tf.lookup.TextFileInitializer(write_vocabulary(scratch), tf.string, -2, tf.int64, -1)
    module.table = tf.lookup.StaticVocabularyTable(source, 5)
    module.rows = tf.Variable(weights(len(WORDS) + 5, 4))

    def embed(text: Any) -> Arrays:
        text = tf.strings.regex_replace(tf.strings.lower(text, "utf-8"), r"\pP", "")
        tokens = v1.string_split(tf.strings.regex_replace(text, r"\d", "#"), " ")
        tokens, _ = tf.sparse.fill_empty_rows(tokens, "")
        ids = module.table.lookup(tokens)
        return {"embedding": tf.nn.safe_embedding_lookup_sparse(module.rows, ids, combiner="sqrtn")}

    signature = tf.function(embed).get_concrete_function(tf.TensorSpec([None], tf.string))
    tf.saved_model.save(module, str(path), signature)
    return {"text": strings(REVIEWS)}


def saved_tables(path: Path, _scratch: Path) -> Arrays:
    """Mutable tables, whose entries are in the checkpoint, and strings as an output."""
    module = tf.Module()
    module.ids = tf.lookup.experimental.MutableHashTable(tf.string, tf.int64, -1)
    module.ids.insert(WORDS, np.arange(len(WORDS)))
    module.rows = tf.lookup.experimental.DenseHashTable(tf.int64, tf.float32, [0.0, 0.5], -2, -3, 8)
    module.rows.insert(np.arange(4), weights(4, 2))

    def look_up(text: Any) -> Arrays:
        tokens = tf.strings.split(text)
        ids = tf.ragged.map_flat_values(module.ids.lookup, tokens)
        return {
            "rows": module.rows.lookup(ids.flat_values),
            "tagged": tf.strings.reduce_join(
                tokens + "/" + tf.strings.as_string(ids), 1, separator=" "
            ),
        }

    signature = tf.function(look_up).get_concrete_function(tf.TensorSpec([None], tf.string))
    tf.saved_model.save(module, str(path), signature)
    return {"text": strings(REVIEWS)}


def example(**features: list[Any]) -> bytes:
    message = tf.train.Example()
    for key, values in features.items():
        kind = {float: "float_list", int: "int64_list", bytes: "bytes_list"}[type(values[0])]
        getattr(message.features.feature[key], kind).value.extend(values)
    serialised = bytes(message.SerializeToString(deterministic=True))
    assert not serialised.endswith(b"\0"), "fixed-width bytes would lose the end"
    return serialised


def feature_columns(path: Path, scratch: Path) -> Arrays:
    """What an Estimator exports: a wide and deep model over serialised tf.Examples."""
    columns = v1.feature_column
    age = columns.numeric_column("age", default_value=30.0)
    ages = columns.bucketized_column(age, [20.0, 40.0])
    words = columns.categorical_column_with_vocabulary_file(
        "words", write_vocabulary(scratch), len(WORDS), 2
    )
    job = columns.categorical_column_with_vocabulary_list("job", ["cook", "pilot"])
    city = columns.categorical_column_with_hash_bucket("city", 5, tf.int64)
    wide = [columns.crossed_column([ages, job], 7), city]
    deep = [age, columns.indicator_column(job), columns.embedding_column(words, 2)]
    with tf.Graph().as_default(), v1.Session() as session:
        examples = v1.placeholder(tf.string, [None])
        features = v1.parse_example(examples, columns.make_parse_example_spec(wide + deep))
        hidden = columns.input_layer(features, deep)
        scores = columns.linear_model(features, wide, 2) + hidden @ weights(5, 2) / 10
        names = tf.lookup.StaticHashTable(
            tf.lookup.KeyValueTensorInitializer(np.arange(2), ["no", "yes"]), "?"
        )
        outputs = {"scores": tf.nn.softmax(scores), "classes": names.lookup(tf.argmax(scores, 1))}
        for variable in v1.global_variables():
            variable.load(weights(*variable.shape))
        signature = v1.saved_model.predict_signature_def({"examples": examples}, outputs)
        builder = v1.saved_model.Builder(str(path))
        builder.add_meta_graph_and_variables(
            session,
            ["serve"],
            {"serving_default": signature},
            v1.get_collection(v1.GraphKeys.ASSET_FILEPATHS),
            main_op=v1.tables_initializer(),
            strip_default_attrs=True,
        )
        builder.save()
    batch = [
        example(age=[45.5], words=[b"good", b"film", b"indeed"], job=[b"pilot"], city=[3]),
        example(job=[b"judge", b"cook"]),
        example(age=[1.5], words=[b"bad"], city=[7, 2**40]),
    ]
    return {"examples": np.array(batch)}


def write_case(folder: Path, export: Callable[[Path, Path], Arrays]) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    keras.utils.set_random_seed(0)
    with tempfile.TemporaryDirectory() as scratch:
        inputs = export(folder / "saved_model", Path(scratch))
    model = tf.saved_model.load(str(folder / "saved_model"))
    results = model.signatures["serving_default"](**{k: tf.constant(v) for k, v in inputs.items()})
    outputs = {
        key: np.array(value.numpy(), "S") if value.dtype == tf.string else value.numpy()
        for key, value in results.items()
    }
    case: dict[str, Any] = {"model": "saved_model", "signature": "serving_default"}
    for side, arrays in (("inputs", inputs), ("outputs", outputs)):
        (folder / side).mkdir()
        case[side] = {key: f"{side}/{key}.npy" for key in sorted(arrays)}
        for key, array in arrays.items():
            np.save(folder / case[side][key], array)
    case |= {"rtol": 1e-4, "atol": 1e-5}
    (folder / "case.json").write_text(json.dumps(case, indent=2) + "\n")


def main() -> None:
    exports = (text_classifier, tabular, word_embedding, saved_tables, feature_columns)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--into", type=Path, default=Path(__file__).parent)
    parser.add_argument("names", nargs="*")
    options = parser.parse_args()
    for export in exports:
        if not options.names or export.__name__ in options.names:
            write_case(options.into / export.__name__, export)


if __name__ == "__main__":
    main()

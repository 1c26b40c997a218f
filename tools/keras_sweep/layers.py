"""Exports small models that between them use every numeric layer in keras.layers."""

import argparse
import inspect
import sys
from collections.abc import Iterable
from pathlib import Path

import core_layers
import keras
import preprocessing_layers
import recurrent_layers
import spatial_layers
from cases import calibrate, disturb_constants, write_case
from sampler import Sampler

GROUPS = {
    group.__name__: group
    for module in (core_layers, spatial_layers, recurrent_layers, preprocessing_layers)
    for group in module.GROUPS
}
LEFT_OUT = {
    # They work on strings.
    "StringLookup",
    "TextVectorization",
    # They only hold the code of another framework or model.
    "FlaxLayer",
    "JaxLayer",
    "TFSMLayer",
    "TorchModuleWrapper",
    # They are base classes.
    "Layer",
    "Wrapper",
}


def unused_layers(models: Iterable[keras.Model]) -> list[str]:
    used = {type(layer) for model in models for layer in model._flatten_layers()}
    return [
        name
        for name, kind in inspect.getmembers(keras.layers, inspect.isclass)
        if issubclass(kind, keras.Layer) and kind not in used and name not in LEFT_OUT
    ]


def export(name: str, folder: Path) -> keras.Model:
    sampler = Sampler(name)
    GROUPS[name](sampler)
    model = sampler.model()
    disturb_constants(model, sampler.random)
    calibrate(model, sampler.arrays)
    write_case(folder / name, model, sampler.arrays)
    print(f"exported {name}, with {len(sampler.outputs)} outputs", flush=True)
    return model


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", help=f"of {', '.join(GROUPS)}; by default, all")
    arguments = parser.parse_args()
    models = [export(name, arguments.folder) for name in arguments.names or GROUPS]
    if not arguments.names and (unused := unused_layers(models)):
        sys.exit(f"no model uses {', '.join(unused)}")


if __name__ == "__main__":
    main()

"""Exports one model of every family in keras.applications, with random weights."""

import argparse
import sys
from pathlib import Path

import keras
import numpy as np
from cases import calibrate, disturb_constants, generator_for, write_case

# The smallest member of each family, by its module.
FAMILIES = {
    "convnext": "ConvNeXtTiny",
    "densenet": "DenseNet121",
    "efficientnet": "EfficientNetB0",
    "efficientnet_v2": "EfficientNetV2B0",
    "inception_resnet_v2": "InceptionResNetV2",
    "inception_v3": "InceptionV3",
    "mobilenet": "MobileNet",
    "mobilenet_v2": "MobileNetV2",
    "mobilenet_v3": "MobileNetV3Small",
    "nasnet": "NASNetMobile",
    "resnet": "ResNet50",
    "resnet_v2": "ResNet50V2",
    "vgg16": "VGG16",
    "vgg19": "VGG19",
    "xception": "Xception",
}
SIDE = 128
# Without shortcuts, its many normalised layers amplify rounding until TensorFlow with and without
# oneDNN differs by most of the tolerance.
DAMPING = {"InceptionV3": 1.1}


def missing_families() -> set[str]:
    models = [value for name, value in vars(keras.applications).items() if name[0].isupper()]
    return {model.__module__.rpartition(".")[2] for model in models} - FAMILIES.keys()


def export(name: str, folder: Path) -> None:
    random = generator_for(name)
    shape = (SIDE, SIDE, 3)
    model = getattr(keras.applications, name)(
        weights=None,
        input_tensor=keras.Input(shape, name="image"),
        input_shape=shape,
        classes=10,
        classifier_activation=None,
    )
    disturb_constants(model, random)
    images = random.uniform(0, 255, (6, *shape)).astype(np.float32)
    calibrate(model, [images], DAMPING.get(name, 1.0))
    write_case(folder / name, model, {"image": images[:2]})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", help="by default, all")
    arguments = parser.parse_args()
    if missing := missing_families():
        sys.exit(f"no model stands for {', '.join(sorted(missing))}")
    for name in arguments.names or FAMILIES.values():
        print(f"exporting {name}", flush=True)
        export(name, arguments.folder)
        keras.backend.clear_session()


if __name__ == "__main__":
    main()

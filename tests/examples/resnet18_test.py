"""Checks examples/resnet18.cpp against PyTorch: resnet18_test.py PROGRAM [--image FILE] [--write].

By default it draws an image, and compares with the logits that PyTorch gave for it. --image
compares with PyTorch on another file, and --write renews the stored logits; both need torch, timm
and Pillow. It downloads the weights beside PROGRAM, and skips itself if it can't.
"""

import argparse
import hashlib
import os
import subprocess
import sys
import tempfile
import urllib.request
from pathlib import Path

import numpy as np
import numpy.typing as npt

MODEL = "timm/resnet18.a1_in1k"
WEIGHTS_SHA256 = "80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612"
STORED_LOGITS = Path(__file__).with_name("resnet18_logits.npy")
SKIPPED = 77

Logits = npt.NDArray[np.float32]


def fetch_weights(path: Path) -> None:
    if path.exists():
        return
    hub = os.environ.get("HF_ENDPOINT", "https://huggingface.co")
    with urllib.request.urlopen(
        f"{hub}/{MODEL}/resolve/main/model.safetensors", timeout=120
    ) as got:
        content = got.read()
    if hashlib.sha256(content).hexdigest() != WEIGHTS_SHA256:
        raise OSError("the download is not the file that the stored logits came from")
    path.write_bytes(content)


def draw_image(path: Path) -> None:
    """Rings, checks and a ramp, large enough to be averaged down."""
    y, x = np.mgrid[:500, :640]
    planes = [((x - 300) ** 2 + (y - 240) ** 2) // 40, (x // 37 + y // 29) % 2 * 255, x * y // 999]
    path.write_bytes(b"P6 640 500 255\n" + (np.stack(planes, -1) % 256).astype(np.uint8).tobytes())


def pytorch_logits(weights: Path, image: Path) -> Logits:
    import timm
    import torch
    from PIL import Image
    from torch.nn import functional

    pixels = torch.tensor(np.array(Image.open(image).convert("RGB"))).permute(2, 0, 1)[None]
    height, width = pixels.shape[2:]
    side = min(height, width) * 95 // 100
    square = pixels.narrow(2, (height - side) // 2, side).narrow(3, (width - side) // 2, side)
    smooth = functional.avg_pool2d(square.float(), max(side // 224, 1))
    scaled = functional.interpolate(smooth, (224, 224), mode="bilinear") / 255
    model = timm.create_model(MODEL.split("/")[1], checkpoint_path=str(weights)).eval()
    mean, spread = (torch.tensor(model.pretrained_cfg[k]).view(3, 1, 1) for k in ("mean", "std"))
    with torch.no_grad():
        return np.asarray(model((scaled - mean) / spread), np.float32)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("--image", type=Path)
    parser.add_argument("--write", action="store_true")
    arguments = parser.parse_args()
    weights = arguments.program.with_name("resnet18.safetensors")
    try:
        fetch_weights(weights)
    except OSError as error:
        print(f"the weights of {MODEL} could not be had: {error}")
        return SKIPPED

    with tempfile.TemporaryDirectory() as folder:
        drawn, output = Path(folder) / "drawn.ppm", Path(folder) / "logits.npy"
        draw_image(drawn)
        if arguments.write:
            np.save(STORED_LOGITS, pytorch_logits(weights, drawn))
        image = arguments.image or drawn
        expected = pytorch_logits(weights, image) if arguments.image else np.load(STORED_LOGITS)
        printed = subprocess.check_output([arguments.program, weights, image, output], text=True)
        logits = np.load(output)
    print(f"{printed}the logits differ by at most {np.abs(logits - expected).max():.1e}")
    np.testing.assert_allclose(logits, expected, rtol=0, atol=1e-4)
    assert printed.startswith(f"class {expected.argmax()}: ")
    refused = subprocess.run([arguments.program, weights, weights], capture_output=True, text=True)
    assert refused.returncode == 1 and f"can't read {weights}" in refused.stderr
    return 0


if __name__ == "__main__":
    sys.exit(main())

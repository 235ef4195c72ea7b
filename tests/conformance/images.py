"""Image files of the kinds that users have, and what torchvision makes of them."""

import numpy as np
from PIL import Image, ImageOps
from torchvision import transforms

ORIENTATION = 0x0112


def write_images(folder, height, width):
    random = np.random.default_rng(0)
    rgba = Image.fromarray(random.integers(0, 256, (height, width, 4), np.uint8))
    rgb = rgba.convert("RGB")
    for name, image in {
        "rgb": rgb,
        "rgba": rgba,
        "grey": rgb.convert("L"),
        "grey_alpha": rgba.convert("LA"),
        "palette": rgba.quantize(16),
        "bits": rgb.convert("1"),
    }.items():
        image.save(folder / f"{name}.png")
    rgb.save(folder / "rgb.jpg")
    rgb.save(folder / "progressive.jpeg", progressive=True, subsampling=0)
    rgb.convert("L").save(folder / "grey.jpg")
    rgb.save(folder / "really_png.jpg", format="PNG")
    Image.frombytes("CMYK", rgba.size, rgba.tobytes()).save(folder / "cmyk.jpg")
    # libjpeg warns of both, and reads the pixels all the same.
    plain = (folder / "rgb.jpg").read_bytes()
    (folder / "unknown_revision.jpg").write_bytes(plain.replace(b"JFIF\0\1", b"JFIF\0\3"))
    (folder / "stray_bytes.jpg").write_bytes(plain.replace(b"\xff\xdb", b"\0\0\xff\xdb", 1))
    for orientation, extension in [*((n, "jpg") for n in range(2, 9)), (6, "png")]:
        exif = Image.Exif()
        exif[ORIENTATION] = orientation
        rgb.save(folder / f"exif_{orientation}.{extension}", exif=exif)
    return sorted(folder.iterdir())


def torchvision_input(file, resize, crop, mean, std, mode="RGB"):
    steps = [
        transforms.Resize(resize),
        transforms.CenterCrop(crop),
        transforms.ToTensor(),
        transforms.Normalize(mean, std),
    ]
    with Image.open(file) as image:
        return transforms.Compose(steps)(ImageOps.exif_transpose(image).convert(mode)).numpy()

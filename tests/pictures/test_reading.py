"""Every kind of picture file gives the right texels, by its path and as a Pillow image."""

import struct
import zlib

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

import isoshade as iso
from isoshade.testing import assert_image

DEEP = np.random.default_rng(1).integers(1, 65536, (3, 5, 4)).astype(np.uint16)
OPAQUE = np.ones((3, 5, 1))


@pytest.fixture
def device():
    with iso.open("numpy") as opened:
        yield opened


def rgba(colors):
    """What a shader should read, given fractions or floats of one, two (grey and alpha) or more channels."""
    colors = np.atleast_3d(colors)
    alpha = colors[..., -1:] if colors.shape[2] in (2, 4) else OPAQUE
    return np.dstack([colors[..., :3] if colors.shape[2] > 2 else colors[..., [0, 0, 0]], alpha])


def assert_reads(device, path, wanted, pillow=True):
    assert device.texture(path).read() == pytest.approx(wanted, rel=1e-6)
    assert device.texture(str(path)).read() == pytest.approx(wanted, rel=1e-6)
    if pillow:
        with Image.open(path) as image:
            assert device.texture(image).read() == pytest.approx(wanted, rel=1e-6)


def save_png(path, samples, **chunks):
    """Pillow cannot write 16-bit colour. Each row is stored as its difference from the one above."""
    height, width, channels = samples.shape
    rows = samples.astype(">u2").view(np.uint8).reshape(height, -1)
    filtered = np.hstack([np.full((height, 1), 2, np.uint8), np.diff(rows, axis=0, prepend=np.uint8(0))])
    header = struct.pack(">IIBBxxx", width, height, 16, {1: 0, 2: 4, 3: 2, 4: 6}[channels])
    parts = {"IHDR": header, **chunks, "IDAT": zlib.compress(filtered.tobytes()), "IEND": b""}
    bodies = [name.encode() + data for name, data in parts.items()]
    packed = (struct.pack(f">I{len(body)}sI", len(body) - 4, body, zlib.crc32(body)) for body in bodies)
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(packed))
    return path


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_a_16_bit_png_keeps_every_bit(device, tmp_path, channels):
    samples = DEEP[..., :channels]
    assert_reads(device, save_png(tmp_path / "a.png", samples), rgba(samples / 65535))


@pytest.mark.parametrize("channels", [1, 3])
def test_the_transparent_colour_of_a_16_bit_png(device, tmp_path, channels):
    samples = DEEP[..., :channels]
    wanted = rgba(samples / 65535)
    wanted[1, 2, 3] = 0
    path = save_png(tmp_path / "a.png", samples, tRNS=samples[1, 2].astype(">u2").tobytes())
    assert_reads(device, path, wanted)


@pytest.mark.parametrize("white", [65535, 1023])
@pytest.mark.parametrize(("magic", "channels"), [("P5", 1), ("P6", 3)])
def test_netpbm_is_scaled_by_its_own_white(device, tmp_path, magic, channels, white):
    samples, path = DEEP[..., :channels] % np.uint32(white + 1), tmp_path / "a.pnm"
    path.write_bytes(f"{magic} 5 3 {white}\n".encode() + samples.astype(">u2").tobytes())
    assert device.texture(path).read() == pytest.approx(rgba(samples / white), abs=1e-5)


@pytest.mark.parametrize(
    "options", [{}, {"byteorder": ">"}, {"compression": "zlib", "predictor": True}, {"rowsperstrip": 1}]
)
@pytest.mark.parametrize("channels", [1, 3, 4])
def test_a_16_bit_tiff_keeps_every_bit(device, tmp_path, channels, options):
    samples = DEEP[..., :channels].squeeze()
    tifffile.imwrite(tmp_path / "a.tif", samples, photometric="rgb" if channels > 1 else None, **options)
    assert_reads(device, tmp_path / "a.tif", rgba(samples / 65535))


def test_the_tags_of_a_16_bit_tiff_are_obeyed(device, tmp_path):
    path = tmp_path / "a.tif"
    tifffile.imwrite(path, np.moveaxis(DEEP, 2, 0), photometric="rgb", planarconfig="separate")
    assert_reads(device, path, DEEP / 65535)
    tifffile.imwrite(path, DEEP[..., 0], photometric="miniswhite")
    assert_reads(device, path, rgba(1 - DEEP[..., 0] / 65535))
    tifffile.imwrite(path, np.full((3, 5, 4), (0, 1000, 5000, 5000), "u2"), extrasamples=["assocalpha"])
    assert_reads(device, path, np.full((3, 5, 4), (0, 0.2, 1, 5000 / 65535)))


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", ">f4"])
@pytest.mark.parametrize("channels", [1, 3, 4])
def test_floats_keep_their_numbers(device, tmp_path, channels, dtype):
    numbers = (DEEP[..., :channels].squeeze() / 64 - 100).astype(dtype)
    tifffile.imwrite(tmp_path / "a.tif", numbers, photometric="rgb" if channels > 1 else None)
    assert_reads(device, tmp_path / "a.tif", rgba(numbers), pillow=(channels, dtype) == (1, "f4"))


@pytest.mark.parametrize("number", [np.int16(-5), np.int32(-70_000), np.uint32(4_000_000_000)])
def test_labels_stay_integers(device, tmp_path, number):
    tifffile.imwrite(tmp_path / "a.tif", np.full((3, 5), number))
    assert device.texture(tmp_path / "a.tif").read()[0, 0].tolist() == [number]


@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "RGB", "RGBA", "CMYK"])
def test_8_bit_modes(device, tmp_path, mode):
    image = Image.fromarray(DEEP.astype(np.uint8)).convert("RGB" if mode == "P" else "RGBA").convert(mode)
    image.save(tmp_path / "a.tif")
    assert_reads(device, tmp_path / "a.tif", np.asarray(image.convert("RGBA")))


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.webp", "a.tif"])
def test_a_photograph_stands_upright(device, tmp_path, name, orientation):
    exif = Image.Exif()
    exif[274] = orientation
    Image.fromarray(DEEP[..., :3].astype(np.uint8)).save(tmp_path / name, exif=exif)
    with Image.open(tmp_path / name) as image:
        wanted = np.asarray(ImageOps.exif_transpose(image).convert("RGBA"))
    assert wanted.shape[:2] == ((5, 3) if orientation > 4 else (3, 5))
    assert_reads(device, tmp_path / name, wanted)
    assert_image(wanted, tmp_path / name, tolerance=0)


@pytest.mark.parametrize(
    "samples", [DEEP, DEEP.astype("u1"), DEEP[..., 0], DEEP.astype("f4"), DEEP[..., 0].astype("f4")]
)
def test_a_tiff_of_any_depth_stands_upright(device, tmp_path, samples):
    photometric = "rgb" if samples.ndim == 3 else None
    tifffile.imwrite(tmp_path / "a.tif", samples, photometric=photometric, extratags=[(274, "H", 1, 6)])
    wanted = np.rot90(rgba(samples / 65535 if samples.dtype == np.uint16 else samples), -1)
    if samples.dtype == np.uint8:
        wanted = np.rot90(samples, -1)
    assert_reads(device, tmp_path / "a.tif", wanted, pillow=False)


def test_a_named_format_changes_the_storage_and_not_the_colour(device):
    deep, shallow = Image.fromarray(np.full((1, 1), 51 * 257, "u2")), Image.new("L", (1, 1), 51)
    for image in (deep, shallow):
        assert device.texture(image, format="rgba8").read().ravel().tolist() == [51, 51, 51, 255]
        assert device.texture(image, srgb=True).read().ravel().tolist() == [51, 51, 51, 255]
        assert device.texture(image, format="r32f").read().ravel() == pytest.approx([0.2])
    assert device.texture(deep, format="r32u").read().item() == 51 * 257


def test_layers_and_writes_take_pictures_of_any_depth(device, tmp_path):
    path = save_png(tmp_path / "a.png", np.full((1, 1, 1), 51 * 257))
    texture = device.texture([path, Image.new("RGB", (1, 1), (255, 0, 51))], kind="array")
    assert texture.read().ravel() == pytest.approx([0.2, 0.2, 0.2, 1, 1, 0, 0.2, 1])
    texture.write(Image.new("L", (1, 1), 102), at=(0, 0, 1))
    assert texture.read()[1].ravel() == pytest.approx([0.4, 0.4, 0.4, 1])
    with pytest.raises(iso.Error, match="1x1 and 2x1"):
        device.texture([path, Image.new("L", (2, 1))], kind="array")


def test_a_deep_reference_is_compared_by_its_numbers(tmp_path):
    assert_image(DEEP / 65535, save_png(tmp_path / "a.png", DEEP), tolerance=0.001)
    metres = np.full((2, 2, 1), 2.5, "f4")
    tifffile.imwrite(tmp_path / "a.tif", metres[..., 0])
    assert_image(metres, tmp_path / "a.tif")
    with pytest.raises(AssertionError, match=r"is \(3.5\) and should be \(2.5\)"):
        assert_image(metres + 1, tmp_path / "a.tif", save_to=tmp_path)
    Image.new("L", (2, 2), 255).save(tmp_path / "white.png")
    with pytest.raises(iso.Error, match="only 0 to 1"):
        assert_image(metres, tmp_path / "white.png")


@pytest.mark.parametrize("name", ["absent.png", "empty.png", "cut.png", "cut.tif", "text.npy", "."])
def test_a_bad_file_is_named(device, tmp_path, name):
    whole = save_png(tmp_path / "whole.png", DEEP).read_bytes()
    for file, data in {
        "empty.png": b"",
        "cut.png": whole[:70],
        "cut.tif": b"II*\0",
        "text.npy": b"1",
    }.items():
        (tmp_path / file).write_bytes(data)
    with pytest.raises(iso.Error, match=f"cannot read the picture .*{name}"):
        device.texture(tmp_path / name)


def test_a_ppm_in_text_keeps_every_bit(device, tmp_path):
    (tmp_path / "a.ppm").write_bytes(b"P3 2 1 65535\n300 400 500 # a comment\n1 2 65535\n")
    wanted = np.array([[[300, 400, 500, 65535], [1, 2, 65535, 65535]]]) / 65535
    assert_reads(device, tmp_path / "a.ppm", wanted)


@pytest.mark.parametrize("header", [b"P2 3 1 20", b"P2 3 1 1023", b"P5 3 1 20", b"P5 3 1 255", None])
def test_an_integer_format_takes_labels_as_they_are_stored(device, tmp_path, header):
    path = tmp_path / ("labels.pgm" if header else "labels.png")
    if header:
        path.write_bytes(header + (b" 0 7 20" if header.startswith(b"P2") else b" \0\7\x14"))
    else:
        image = Image.frombytes("P", (3, 1), bytes([0, 7, 20]))
        image.putpalette(bytes(range(200, 137, -1)))
        image.save(path)
    assert device.texture(path, format="r32u").read().ravel().tolist() == [0, 7, 20]

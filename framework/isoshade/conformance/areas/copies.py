"""Work that stays on the device: copies, fills and indirect dispatches. Also reads of some layers."""

from dataclasses import replace

import numpy as np

import isoshade as iso
from isoshade import ir
from isoshade.backend import (
    FORMATS,
    BufferRange,
    CopyBuffer,
    CopyBufferToImage,
    CopyImage,
    CopyImageToBuffer,
    FillBuffer,
    Handle,
    ImageSpec,
    ReadImage,
    Surface,
    WriteImage,
)
from isoshade.conformance.case import case
from isoshade.conformance.direct import LANES, DirectDriver, at, dispatch, host_block, storage
from isoshade.conformance.judging import Array, expect, noise
from isoshade.ir.build import primitive

_SPANS = [(0, 1), (3, 5), (4, 40_000), (1, 40_003)]  # the first word, and the number of words
_KINDS: list[ir.ImageKind] = ["2d", "array", "3d", "cube"]
_LAYERS = {"2d": 1, "array": 5, "3d": 10, "cube": 6}


def _words(count: int, seed: int = 0) -> Array:
    return noise(count, below=2**32, seed=seed).astype(np.uint32)


def _part(whole: BufferRange, first: int, count: int) -> BufferRange:
    return BufferRange(whole.buffer, 4 * first, 4 * count)


def _adding_one(driver: DirectDriver) -> Handle:
    words = at(storage(ir.UINT, 1, written=True))
    return driver.kernel([ir.Assign(words, primitive("add", words, 1))])


def _filled_image(driver: DirectDriver, kind: ir.ImageKind) -> tuple[Handle, Array, range]:
    """An image, the texels of its level 1 as words, and some of that level's layers."""
    spec = ImageSpec(kind, FORMATS["rgba8"], 6, 6 if kind == "cube" else 14, _LAYERS[kind], 2)
    image, (width, height, layers) = driver.image(spec), spec.extent(1)
    texels = _words(width * height * layers).reshape(layers, -1)
    driver.run(WriteImage(image, 1, (0, 0, 0), (width, height, layers), texels.tobytes()))
    return image, texels, range(layers)[2:4] or range(1)


@case("copies", each=_SPANS)
def a_copy_changes_only_its_range(device: iso.Device, span: tuple[int, int]) -> None:
    first, count = span
    given, wanted = _words(count + 8), _words(count + 8, seed=1)
    with DirectDriver(device, "copies") as driver:
        source, destination = driver.buffer(given), driver.buffer(wanted)
        driver.run(CopyBuffer(_part(source, 8, count), _part(destination, first, count)))
        wanted[first : first + count] = given[8:]
        expect("the words after a copy", driver.read(destination), wanted)


@case("copies", each=_SPANS)
def a_fill_changes_only_its_range(device: iso.Device, span: tuple[int, int]) -> None:
    first, count = span
    wanted = _words(count + 8)
    with DirectDriver(device, "copies") as driver:
        words = driver.buffer(wanted)
        driver.run(FillBuffer(_part(words, first, count), 0xFFA1B2C3))
        wanted[first : first + count] = 0xFFA1B2C3
        expect("the words after a fill", driver.read(words), wanted)


@case("copies", each=[LANES, 40_000])
def copies_and_kernels_see_each_other(device: iso.Device, count: int) -> None:
    with DirectDriver(device, "copies", "compute") as driver:
        words, kept = driver.buffer(_words(count)), driver.buffer(_words(2 * count))
        add = dispatch(_adding_one(driver), count, words)
        first, second = _part(kept, 0, count), _part(kept, count, count)
        driver.run(add, FillBuffer(words, 5), add, CopyBuffer(words, first), add, CopyBuffer(first, second))
        expect("the words that were copied", driver.read(kept), 6)
        expect("the words that were added to again", driver.read(words), 7)


@case("copies", each=_KINDS)
def layers_go_to_a_buffer_and_back(device: iso.Device, kind: ir.ImageKind) -> None:
    with DirectDriver(device, "copies", "textures") as driver:
        image, texels, layers = _filled_image(driver, kind)
        some, whole = len(layers) * texels.shape[1], texels.size
        given = _words(4 + whole, seed=1)
        source, old, new = driver.buffer(given), driver.buffer(given), driver.buffer(given)
        driver.run(
            CopyImageToBuffer(image, 1, _part(old, 4, some), layers),
            CopyBufferToImage(_part(source, 4, some), image, 1, layers),
            CopyImageToBuffer(image, 1, _part(new, 0, whole)),
        )
        expect("the layers that were copied out", driver.read(_part(old, 4, some)), texels[layers].ravel())
        texels[layers] = given[4 : 4 + some].reshape(len(layers), -1)
        expect("the level, with some layers replaced", driver.read(new)[:whole], texels.ravel())
        driver.run(
            CopyBufferToImage(_part(source, 0, whole), image, 1),
            CopyImageToBuffer(image, 1, _part(new, 0, whole)),
        )
        expect("the level, with all layers replaced", driver.read(new), given)


@case("image_copies", each=_KINDS)
def a_surface_is_copied_to_another_image(device: iso.Device, kind: ir.ImageKind) -> None:
    with DirectDriver(device, "image_copies", "textures") as driver:
        image, texels, _ = _filled_image(driver, kind)
        width, height = 3, texels.shape[1] // 3
        stack = driver.image(ImageSpec("array", FORMATS["rgba8"], width, height, 2))
        block, last = host_block(2 * texels[0].nbytes), len(texels) - 1
        driver.run(
            CopyImage(Surface(image, 1, last), Surface(stack, 0, 0)),
            CopyImage(Surface(image, 1, 0), Surface(stack, 0, 1)),
            CopyImage(Surface(stack, 0, 1), Surface(image, 1, last)),
            ReadImage(stack, 0, 2 * texels[0].nbytes, block),
        )
        expect("the copies", block.data[: 2 * texels[0].nbytes].view(np.uint32), texels[[last, 0]].ravel())
        block, texels[last] = host_block(texels.nbytes), texels[0]
        driver.run(ReadImage(image, 1, texels.nbytes, block))
        expect(
            "the level, with its last layer replaced",
            block.data[: texels.nbytes].view(np.uint32),
            texels.ravel(),
        )


@case("layer_reads", each=_KINDS)
def a_read_takes_only_its_layers(device: iso.Device, kind: ir.ImageKind) -> None:
    with DirectDriver(device, "layer_reads", "textures") as driver:
        image, texels, layers = _filled_image(driver, kind)
        wanted = texels[layers].ravel()
        block = host_block(texels.nbytes)
        driver.run(ReadImage(image, 1, wanted.nbytes, block, layers))
        expect("the layers", block.data[: wanted.nbytes].view(np.uint32), wanted)
        expect("the memory after them", block.data[wanted.nbytes :], 0)


@case("indirect_dispatch", each=[0, 3])
def a_kernel_counts_the_groups_of_the_next(device: iso.Device, groups: int) -> None:
    with DirectDriver(device, "indirect_dispatch", "compute") as driver:
        counts = driver.buffer(np.array([7, groups - 1, 0, 0, 7, 7, 7, 7], np.int32))
        words, kernel = driver.buffer(np.zeros(4 * LANES, np.uint32)), _adding_one(driver)
        counted = replace(dispatch(kernel, LANES, words), indirect=_part(counts, 1, 3))
        driver.run(dispatch(kernel, LANES, counts), counted)
        expect("the invocations that ran", driver.read(words), np.arange(4 * LANES) < groups * LANES)

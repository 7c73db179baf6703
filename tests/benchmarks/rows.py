"""What is measured, and the targets."""

from fnmatch import fnmatchcase
from typing import NamedTuple

from .job import Job
from .workloads.batches import Batch, Tensors
from .workloads.compute import Mandelbrot, RoundTrip, SmallKernels
from .workloads.draws import DrawLoop, Instanced, Matrices, TwoPipelines, TwoTextures
from .workloads.fitting import Fitting
from .workloads.frames import Frame, ManyTargets, Stream
from .workloads.images import CopyBuffer, CopyImage, DepthCube, SharedDepth, SmallInts, Wraps
from .workloads.meshes import Picture, Views
from .workloads.models import Labelled
from .workloads.pipeline import Anisotropy, Centroid, Clipping, Faces, Mipmaps, Pick, Tally, Timer
from .workloads.points import Particles, Points
from .workloads.processes import CommandLine, Startup, Window
from .workloads.recording import Gif, Mp4, Pngs
from .workloads.thumbnails import Fractal, Raymarch, TextureUpload
from .workloads.toys import Toy

HD, SQUARE = (1920, 1080), (512, 512)
LONG = "long"  # the group whose rows run only when they, or it, are named


class Goal(NamedTuple):
    """A back end should be at least `ratio` times as fast as `peer`, or as the fastest if that is None."""

    backend: str
    ratio: float
    peer: str | None = None
    hardware: bool | None = None  # whether it holds on a GPU or on software drivers; None is both

    def is_met(self, measured):
        return measured.median >= self.ratio


class Row(NamedTuple):
    name: str
    title: str
    job: Job
    goals: tuple[Goal, ...] = ()
    lighter: Job | None = None  # what software drivers do instead
    slow: bool = False  # takes half the rounds

    @property
    def long(self):
        return self in GROUPS[LONG]

    def job_on(self, hardware):
        return self.job if hardware or self.lighter is None else self.lighter


def headline(ratio, peer=None, gl=1 / 1.1):
    return Goal("vulkan", ratio, peer, True), Goal("vulkan", 1, None, False), Goal("gl", gl, "moderngl")


def on_gpus(ratio):
    return Goal("vulkan", ratio, None, True), Goal("cuda", ratio, None, True)


# Each batched job's triangles, size and views; its target as tensors; and its views and target on the CPU.
BATCHES = {
    "views": (100_000, SQUARE, 64, 5, 16, 3),
    "worlds": (5_000, (64, 64), 4096, 15, 512, 3),
    "dense": (1_000_000, HD, 1, 5, 1, 3),
    "coarse": (1_000, (1024, 1024), 16, 3, 8, 1.5),
    "single": (5_000, (256, 256), 1, 3, 1, 1.5),
}


def batched_rows():
    for name, (triangles, size, views, _, fewer, ratio) in BATCHES.items():
        title = f"Batches of views of {triangles:,} triangles at {size[0]}x{size[1]}, each"
        goals = (Goal("cpu", ratio, None, False),)
        yield Row(
            f"batch-{name}",
            title,
            Batch(triangles, size, views),
            goals,
            Batch(triangles, size, fewer),
            slow=True,
        )


def model_rows():
    goals = (Goal("cuda", 10, "pyrender"), Goal("vulkan", 10, "pyrender", True), Goal("cpu", 2, "pyrender"))
    for name, antialias in (("labelled", False), ("labelled-antialiased", True)):
        title = f"Lit, {name.replace('-', ', ')} views of 100,000 triangles at 640x480, each"
        yield Row(
            name, title, Labelled(100_000, 64, antialias), goals, Labelled(100_000, 8, antialias), slow=True
        )


def tensor_rows():
    for color, suffix in (("rgba8", ""), ("rgba32f", "-float")):
        for name, (triangles, size, views, ratio, _, _) in BATCHES.items():
            title = f"{views:,} x {size[0]}x{size[1]}, {triangles:,} triangles, {color}"
            goals = () if suffix else (Goal("cuda", ratio, "nvdiffrast"),)
            yield Row(f"tensors-{name}{suffix}", title, Tensors(triangles, size, views, color), goals)


def gradient_rows():
    for exact, suffix in ((True, ""), (False, "-fused")):
        for name, (triangles, size, views, _, fewer, _) in BATCHES.items():
            title = f"Forwards and backwards, {views:,} x {size[0]}x{size[1]}, {triangles:,} triangles"
            title += "" if exact else ", `exact=False`"
            goals = (Goal("cuda", 2, "nvdiffrast"),) if exact else ()
            jobs = (Fitting(triangles, size, count, exact) for count in (views, fewer))
            yield Row(f"gradients-{name}{suffix}", title, next(jobs), goals, next(jobs), slow=True)


NUMPY = Goal("numpy", 1 / 30, "moderngl", False)
STARTUP = (Goal("vulkan", 3, "wgpu", True), Goal("vulkan", 1 / 1.3, "moderngl", True))
TWICE = (*headline(2), Goal("cuda", 2, None, True))
LEVEL_ON_CPU = Goal("cpu", 1, None, False)
SHADERS = (*on_gpus(15), LEVEL_ON_CPU, Goal("gl", 1 / 1.05, "moderngl"))
LEVEL = (Goal("vulkan", 1, "moderngl"),)
VIEWS = "views of a 100,000-triangle textured mesh at 512x512, with colour, depth and id, each"

GROUPS = {
    "core": [
        Row("frame-256", "One 256x256 frame: clear, draw, read", Frame((256, 256)), headline(1.25)),
        Row("frame-1080", "One 1920x1080 frame", Frame(HD), (*TWICE, NUMPY, LEVEL_ON_CPU)),
        Row("stream-256", "A stream of 256x256 frames, each", Stream((256, 256), 96), TWICE),
        Row("stream-1080", "A stream of 1920x1080 frames, each", Stream(HD, 12), TWICE),
        Row("mandelbrot", "Mandelbrot, 1024x1024, read back", Mandelbrot(), (*TWICE, LEVEL_ON_CPU)),
        Row("round-trip", "64 MiB up, through a kernel, and back", RoundTrip(), TWICE),
        Row("draws-10k", "10,000 draws from a Python loop", DrawLoop(10_000), headline(3, "moderngl", gl=2)),
        Row("instanced-10k", "The same as one instanced draw", Instanced(10_000), headline(1)),
        Row("startup", "Process start to first pixels", Startup(), STARTUP, slow=True),
    ],
    "features": [
        Row("mesh", "A 1,000,000-triangle mesh at 1920x1080", Picture(1_000_000, HD), on_gpus(3)),
        Row("points", "2,000,000 points at 1024x1024", Points(2_000_000), on_gpus(3)),
        Row("texture", "A 4096x4096 texture upload", TextureUpload(4096)),
        Row("particles", "1,000,000 particles: move, draw, read", Particles(1_000_000), on_gpus(3)),
        Row("views", f"Streamed {VIEWS}", Views(100_000, SQUARE, 50), on_gpus(4), Views(100_000, SQUARE, 10)),
    ],
    "wide": [
        Row("frame-64", "One 64x64 frame", Frame((64, 64))),
        Row("frame-odd", "One 1001x777 frame", Frame((1001, 777))),
        Row("frame-4096", "One 4096x4096 frame", Frame((4096, 4096)), slow=True),
        Row("kept", "256x256 frames, all kept, each", Stream((256, 256), 200, kept=True), slow=True),
        Row("draws-1", "1 draw", DrawLoop(1)),
        Row("draws-100", "100 draws", DrawLoop(100)),
        Row("draws-100k", "100,000 draws", DrawLoop(100_000), slow=True),
        Row("instanced-100k", "100,000 small triangles in one draw", Instanced(100_000), (NUMPY,)),
        Row("pipelines", "5,000 draws that alternate two pipelines", TwoPipelines(5000), slow=True),
        Row("textures", "5,000 draws that alternate two textures", TwoTextures(5000), slow=True),
        Row("matrices", "5,000 draws, each with a matrix", Matrices(5000), slow=True),
        Row("arrays", "A 100,000-triangle mesh passed as arrays each frame", Picture(100_000, SQUARE, True)),
        Row("kernels", "1,000 small kernel runs", SmallKernels(1000)),
        Row("targets", "100 targets of 64x64, drawn and read", ManyTargets(100)),
    ],
    "pipeline": [
        Row("pick", "Clear 1920x1080, and read 8x8 of it", Pick(), LEVEL),
        Row("mipmaps", "The mipmaps of a 1024x1024 target", Mipmaps(), LEVEL),
        Row("anisotropy", "1024x1024 pixels, each with an anisotropy of 8", Anisotropy(), LEVEL),
        Row("face-numbers", "131,072 triangles, each drawn as its number", Faces(False), LEVEL),
        Row("wireframe", "The same triangles as a wireframe", Faces(True), LEVEL),
        Row("tally", "A copy, then an indirect run of 1,048,576 atomics on an image", Tally(), LEVEL),
        Row("clip-distance", "1024x1024 pixels, cut by a clip distance", Clipping(), LEVEL),
        Row("centroid", "1024x1024 pixels of 4 samples, with a centroid varying", Centroid(), LEVEL),
        Row("wraps", "1024x1024 pixels, with a wrap for each axis and a border", Wraps(), LEVEL),
        Row("depth-cube", "1024x1024 pixels, each compared with a depth cube", DepthCube(), LEVEL),
        Row("shared-depth", "Two 1024x1024 targets that share their depth", SharedDepth(), LEVEL),
        Row("small-ints", "1024x1024 pixels of `r16u`", SmallInts(), LEVEL),
        Row("copy-image", "A 1024x1024 image, copied on the device", CopyImage(), LEVEL),
        Row("copy-buffer", "A 4 MiB buffer, copied on the device and read", CopyBuffer(), LEVEL),
        Row("timer", "A timer around the clear of an 8x8 target", Timer(), LEVEL),
    ],
    "shaders": [
        Row(
            "toy",
            "Eight frames of a three-pass Shadertoy",
            Toy(HD),
            (Goal("gl", 1 / 1.1, "moderngl"),),
            Toy(SQUARE),
        ),
        Row("raymarch", "A raymarcher, beside hand-written GLSL", Raymarch(4096), SHADERS, Raymarch(256)),
        Row("fractal", "Mandelbrot, beside hand-written GLSL", Fractal(4096), SHADERS, Fractal(256)),
        Row(
            "raymarch-fused",
            "The raymarcher with `exact=False`",
            Raymarch(4096, False),
            SHADERS,
            Raymarch(256, False),
        ),
        Row(
            "fractal-fused",
            "Mandelbrot with `exact=False`",
            Fractal(4096, False),
            SHADERS,
            Fractal(256, False),
        ),
    ],
    "batches": list(batched_rows()),
    "models": list(model_rows()),
    "tensors": list(tensor_rows()),
    "gradients": list(gradient_rows()),
    "viewing": [
        Row("command", "`isoshade render` to a PNG, start to exit", CommandLine(), slow=True),
        Row("window", "A frame in an 800x600 window", Window(), slow=True),
        Row("record-gif", "Recording a 256x256 GIF, each frame", Gif(), slow=True),
        Row("record-mp4", "Recording a 256x256 mp4, each frame", Mp4(), slow=True),
        Row("record-png", "Recording 256x256 PNGs, each frame", Pngs(), slow=True),
    ],
    LONG: [
        Row("views-10k", f"10,000 {VIEWS}", Views(100_000, SQUARE, 10_000), on_gpus(4)),
        Row("draws-1m", "1,000,000 draws", DrawLoop(1_000_000)),
        Row("kept-1080", "1920x1080 frames, all kept, each", Stream(HD, 10, kept=True)),
    ],
}
ROWS = [row for rows in GROUPS.values() for row in rows]


def select(word):
    matches = [row for row in ROWS if row.name == word or (fnmatchcase(row.name, word) and not row.long)]
    return GROUPS.get(word, matches)

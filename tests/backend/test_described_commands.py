"""What commands say of themselves. Replay trusts the key, and barriers trust the reads and writes."""

from dataclasses import fields, replace
from typing import get_args

import pytest

from isoshade import ir
from isoshade.backend import (
    Bindings,
    BufferRange,
    Command,
    CopyBuffer,
    CopyBufferToImage,
    CopyImage,
    CopyImageToBuffer,
    Dispatch,
    Draw,
    FillBuffer,
    Present,
    Program,
    ReadBuffer,
    ReadImage,
    RenderPass,
    Sampler,
    Surface,
    WriteBuffer,
    WriteImage,
)
from support.build_ir import buffer


def held(name):
    return BufferRange(name, 0, 16)


BINDINGS = Bindings(
    (held("given"), held("made")),
    (("texture", Sampler("nearest", "clamp", other_wraps=("repeat", "mirror"))),),
    ("image",),
)
IMAGE = ir.Variable("image", ir.Image("2d"), ir.Space.IMAGE)
PROGRAM = Program((), 4, (buffer("given", ir.INT, written=False), buffer("made", ir.INT)), (), (IMAGE,))
BOUND = {"given", "made", "texture", "image"}
DRAW = Draw(
    "pipeline", BINDINGS, (held("points"),), 3, 1, 0, held("indices"), held("counts"), (0,) * 4, (0,) * 4
)

# One of each kind, with what it reads and what it writes.
EXAMPLES = [
    (
        RenderPass("target", ((0.0, 0.0, 0.0, 1.0),), 1.0, [DRAW], [b"data"], 0),
        {*BOUND, "points", "indices", "counts"},
        {"target", "made"},
    ),
    (
        Dispatch("kernel", b"data", BINDINGS, (1, 2, 3), held("counts"), ("addressed",), ("stored",)),
        {*BOUND, "counts", "addressed", "stored"},
        {"made", "stored"},
    ),
    (WriteBuffer("to", 4, b"data"), set(), {"to"}),
    (WriteImage("to", 0, (0, 0, 0), (1, 1, 1), b"data"), set(), {"to"}),
    (ReadBuffer(held("from"), "block"), {"from"}, set()),
    (ReadImage("from", 0, 16, "block", range(1), (0, 0, 2, 2)), {"from"}, set()),
    (CopyBuffer(held("from"), held("to")), {"from"}, {"to"}),
    (FillBuffer(held("to"), 7), set(), {"to"}),
    (CopyBufferToImage(held("from"), "to", 0, range(1)), {"from"}, {"to"}),
    (CopyImageToBuffer("from", 0, held("to"), range(1)), {"from"}, {"to"}),
    (CopyImage(Surface("from", 1, 2), Surface("to", 3, 4)), {"from"}, {"to"}),
    (Present("from"), {"from"}, set()),
]
COMMANDS = {type(command): command for command, _, _ in EXAMPLES}


def variations(value):
    """Values that differ from this one in a single place, however deep."""
    if isinstance(value, tuple | list):
        for number, part in enumerate(value):
            for other in variations(part):
                parts = [*value[:number], other, *value[number + 1 :]]
                yield value._make(parts) if hasattr(value, "_make") else type(value)(parts)
    elif isinstance(value, Draw):
        yield replace(value, count=6)
    elif isinstance(value, range):
        yield from (None, range(1, 2))
    else:
        yield value.upper() if isinstance(value, str | bytes) else value + 1


@pytest.mark.parametrize(
    ("kind", "name"), [(kind, field.name) for kind in get_args(Command) for field in fields(kind)]
)
def test_every_field_is_in_the_key_or_is_data_that_replay_copies(kind, name):
    command = COMMANDS[kind]
    others = [replace(command, **{name: value}) for value in variations(getattr(command, name))]
    assert others
    for other in others:
        if name in ("uniforms", "data"):
            assert (other.key(), list(other.payload())) == (command.key(), [b"DATA"])
        elif name == "into":
            assert other.key() == command.key()
        else:
            assert other.key() != command.key()


def test_keys_tell_apart_kinds_lengths_and_the_signs_of_zero():
    frame, write = COMMANDS[RenderPass], COMMANDS[WriteBuffer]
    near_misses = [
        replace(write, data=b"more data"),
        replace(frame, clear_colors=((-0.0, 0.0, 0.0, 1.0),)),
        replace(frame, clear_colors=(None,)),
        replace(frame, draws=[DRAW, DRAW]),
    ]
    commands = [*COMMANDS.values(), *near_misses]
    assert len({command.key() for command in commands}) == len(commands)


@pytest.mark.parametrize(("command", "reads", "writes"), EXAMPLES)
def test_reads_and_writes(command, reads, writes):
    assert set(command.reads()) == reads
    assert set(command.writes(lambda _: PROGRAM)) == writes
    storable = {"given", "image"} if isinstance(command, RenderPass | Dispatch) else set()
    assert set(command.writes()) == writes | storable

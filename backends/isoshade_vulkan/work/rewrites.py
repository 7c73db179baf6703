"""Changes to a batch that is about to be recorded for replay. None of them alters a result."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from isoshade.backend import Command, Dispatch, Draw, ReadBuffer, ReadImage, RenderPass
from isoshade_vulkan.objects.pipelines import Pipeline
from isoshade_vulkan.objects.targets import Target


def compile_replayable_pipelines(commands: Sequence[Command]) -> bool:
    """Returns whether every pipeline now has the variant that a recording needs.

    At most one is compiled for each batch, so that no frame stalls for long.
    """
    pipelines: dict[Pipeline, None] = {}
    for command in commands:
        if isinstance(command, RenderPass):
            pipelines.update(dict.fromkeys(draw.pipeline for draw in command.draws))
        elif isinstance(command, Dispatch):
            pipelines[command.kernel] = None
    lacking = [pipeline for pipeline in pipelines if pipeline.push_size and not pipeline.replayable]
    if not all(pipeline.compiles_quickly for pipeline in lacking):
        return False
    if lacking:
        lacking[0].compile_replayable()
    return len(lacking) < 2


def without_push_constants(commands: Sequence[Command]) -> list[Command]:
    def replayable(draw: Draw) -> Draw:
        return replace(draw, pipeline=draw.pipeline.replayable or draw.pipeline)

    changed = list(commands)
    for number, command in enumerate(commands):
        if isinstance(command, RenderPass):
            draws = {draw: replayable(draw) for draw in set(command.draws)}
            changed[number] = replace(command, draws=[draws[draw] for draw in command.draws])
        elif isinstance(command, Dispatch):
            changed[number] = replace(command, kernel=command.kernel.replayable or command.kernel)
    return changed


def with_reads_together(commands: Sequence[Command], spare_for: Callable[[Target], Target]) -> list[Command]:
    """Draws each frame that is only read, and then cleared, to a spare target, so that its read can wait.

    A discrete device takes longer to turn from drawing to copying and back than to draw a small frame.
    The reads stay in their order.
    """
    changed: list[Command] = []
    waiting: list[Command] = []
    position = 0
    while position < len(commands):
        command = commands[position]
        position += 1
        if isinstance(command, RenderPass) and (reads := _reads_before_clear(command, commands, position)):
            spare = spare_for(command.target)
            images = dict(zip(command.target.images, spare.images, strict=True))
            changed.append(replace(command, target=spare))
            waiting += [replace(read, image=images[read.image]) for read in reads]
            position += len(reads)
            continue
        if isinstance(command, ReadImage | ReadBuffer):
            changed += waiting
            waiting.clear()
        changed.append(command)
    return changed + waiting


def _reads_before_clear(frame: RenderPass, commands: Sequence[Command], start: int) -> list[ReadImage]:
    """The reads from `start` on, if they are all that ever sees what the pass draws."""
    target, reads = frame.target, []
    if target.has_spares and target.is_cleared_by(frame):
        for command in commands[start:]:
            if isinstance(command, ReadImage) and command.image in target.images:
                reads.append(command)
            elif (
                isinstance(command, RenderPass) and command.target is target and target.is_cleared_by(command)
            ):
                return reads
            else:
                break
    return []

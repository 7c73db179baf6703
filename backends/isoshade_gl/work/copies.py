"""Copies and fills that stay on the device."""

from struct import pack

from isoshade.backend import CopyBuffer, CopyBufferToImage, CopyImage, CopyImageToBuffer, FillBuffer
from isoshade_gl.device.state import ContextState
from isoshade_gl.raw import enums as GL


def run_copy(
    state: ContextState, command: CopyBuffer | FillBuffer | CopyBufferToImage | CopyImageToBuffer | CopyImage
) -> None:
    match command:
        case CopyBuffer(source, destination):
            state.mgl.copy_buffer(
                destination.buffer, source.buffer, source.size, source.offset, destination.offset
            )
        case FillBuffer((buffer, offset, size), word):  # moderngl's `clear` would map the buffer and wait
            state.gl.BindBuffer(GL.COPY_WRITE_BUFFER, buffer.glo)
            state.gl.ClearBufferSubData(
                GL.COPY_WRITE_BUFFER, GL.R32UI, offset, size, GL.RED_INTEGER, GL.UNSIGNED_INT, pack("I", word)
            )
        case CopyBufferToImage(source, image, level, layers):
            width, height, count = image.spec.extent(level)
            layers = layers or range(count)
            image.write_from(
                source.buffer, source.offset, level, (0, 0, layers.start), (width, height, len(layers))
            )
        case CopyImageToBuffer(image, level, destination, layers):
            image.read_into(destination.buffer, destination.offset, level, layers)
        case CopyImage((source, level, layer), (image, into_level, into_layer)):
            if state.queued_writes:
                state.queued_writes.before_read(source.name)
            start = source.name, source.target, level, 0, 0, layer
            place = image.name, image.target, into_level, 0, 0, into_layer
            width, height, _ = source.spec.extent(level)
            state.gl.CopyImageSubData(*start, *place, width, height, 1)

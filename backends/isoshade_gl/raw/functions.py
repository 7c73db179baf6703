"""A typed table of OpenGL functions, bound through ctypes."""

import ctypes
from collections.abc import Callable
from typing import Annotated, Any, TypeAlias, get_args

from isoshade.errors import DeviceLost, Error
from isoshade_gl.raw import enums as GL

Float: TypeAlias = Annotated[float, ctypes.c_float]
Size: TypeAlias = Annotated[int, ctypes.c_ssize_t]
Timeout: TypeAlias = Annotated[int, ctypes.c_uint64]
Address: TypeAlias = Annotated[int | bytes | None, ctypes.c_void_p]
Handle: TypeAlias = Annotated[int, ctypes.c_void_p]  # of a fence, or of mapped memory
Pointer: TypeAlias = ctypes.c_void_p  # an `Address` that the caller wraps, which makes the call faster
Values: TypeAlias = ctypes.Array[Any]

_RESULTS = {
    None: None,
    type(None): None,
    int: ctypes.c_int,
    bool: ctypes.c_bool,
    bytes: ctypes.c_char_p,
    Handle: ctypes.c_void_p,
}

# These may take long, so they release the GIL. For the rest, winning it back would cost more.
_SLOW = {
    "ClientWaitSync",
    "DispatchCompute",
    "DispatchComputeIndirect",
    "Finish",
    "GetTexImage",
    "MapBufferRange",
    "ReadPixels",
    "TexSubImage2D",
    "TexSubImage3D",
}

_ERRORS = {
    GL.INVALID_ENUM: "GL_INVALID_ENUM",
    GL.INVALID_VALUE: "GL_INVALID_VALUE",
    GL.INVALID_OPERATION: "GL_INVALID_OPERATION",
    GL.INVALID_FRAMEBUFFER_OPERATION: "GL_INVALID_FRAMEBUFFER_OPERATION",
    GL.OUT_OF_MEMORY: "that the device is out of memory",
    GL.CONTEXT_LOST: "that the device was lost",
}


class Functions:
    """Each annotation is a C signature. Those marked with a version may be called only from it on."""

    ActiveTexture: Callable[[int], None]
    BindBuffer: Callable[[int, int], None]
    BindBufferBase: Callable[[int, int, int], None]
    BindFramebuffer: Callable[[int, int], None]
    BindImageTexture: Callable[[int, int, int, bool, int, int, int], None]  # 4.2
    BindSampler: Callable[[int, int], None]
    BindTexture: Callable[[int, int], None]
    BindVertexArray: Callable[[int], None]
    BlendColor: Callable[[Float, Float, Float, Float], None]
    BlendEquationSeparatei: Callable[[int, int, int], None]
    BlendFuncSeparatei: Callable[[int, int, int, int, int], None]
    BlitFramebuffer: Callable[[int, int, int, int, int, int, int, int, int, int], None]
    BufferData: Callable[[int, Size, Address, int], None]
    BufferStorage: Callable[[int, Size, Address, int], None]  # 4.4
    CheckFramebufferStatus: Callable[[int], int]
    ClearBufferSubData: Callable[[int, int, Size, Size, int, int, Address], None]  # 4.3
    ClearBufferfv: Callable[[int, int, bytes], None]
    ClearBufferiv: Callable[[int, int, bytes], None]
    ClearBufferuiv: Callable[[int, int, bytes], None]
    ClientWaitSync: Callable[[Handle, int, Timeout], int]
    CopyImageSubData: Callable[
        [int, int, int, int, int, int, int, int, int, int, int, int, int, int, int], None
    ]  # 4.3
    ClipControl: Callable[[int, int], None]  # 4.5
    ColorMaski: Callable[[int, bool, bool, bool, bool], None]
    CreateProgram: Callable[[], int]
    CullFace: Callable[[int], None]
    DeleteFramebuffers: Callable[[int, Values], None]
    DeleteProgram: Callable[[int], None]
    DeleteSamplers: Callable[[int, Values], None]
    DeleteShader: Callable[[int], None]
    DeleteSync: Callable[[Handle], None]
    DeleteTextures: Callable[[int, Values], None]
    DeleteVertexArrays: Callable[[int, Values], None]
    DepthFunc: Callable[[int], None]
    DepthMask: Callable[[bool], None]
    Disable: Callable[[int], None]
    DisableVertexAttribArray: Callable[[int], None]
    Disablei: Callable[[int, int], None]
    DispatchCompute: Callable[[int, int, int], None]  # 4.3
    DispatchComputeIndirect: Callable[[Size], None]  # 4.3
    DrawArraysIndirect: Callable[[int, Address], None]
    DrawArraysInstanced: Callable[[int, int, int, int], None]
    DrawBuffers: Callable[[int, Values], None]
    DrawElementsIndirect: Callable[[int, int, Address], None]
    DrawElementsInstanced: Callable[[int, int, int, Pointer, int], None]
    Enable: Callable[[int], None]
    EnableVertexAttribArray: Callable[[int], None]
    Enablei: Callable[[int, int], None]
    FenceSync: Callable[[int, int], Handle]
    Finish: Callable[[], None]
    Flush: Callable[[], None]
    FramebufferTexture: Callable[[int, int, int, int], None]
    FramebufferTexture2D: Callable[[int, int, int, int, int], None]
    FramebufferTextureLayer: Callable[[int, int, int, int, int], None]
    GenFramebuffers: Callable[[int, Values], None]
    GenSamplers: Callable[[int, Values], None]
    GenTextures: Callable[[int, Values], None]
    GenVertexArrays: Callable[[int, Values], None]
    GetBufferParameteriv: Callable[[int, int, Values], None]
    GetError: Callable[[], int]
    GetInteger64v: Callable[[int, Values], None]
    GetIntegeri_v: Callable[[int, int, Values], None]
    GetProgramResourceIndex: Callable[[int, int, bytes], int]  # 4.3
    GetStringi: Callable[[int, int], bytes]
    GetTexImage: Callable[[int, int, int, int, Pointer], None]
    GetUniformLocation: Callable[[int, bytes], int]
    IsProgram: Callable[[int], bool]
    IsShader: Callable[[int], bool]
    MapBufferRange: Callable[[int, Size, Size, int], Handle]
    MemoryBarrier: Callable[[int], None]  # 4.2
    MultiDrawArraysIndirect: Callable[[int, Address, int, int], None]  # 4.3
    MultiDrawElementsIndirect: Callable[[int, int, Address, int, int], None]  # 4.3
    PixelStorei: Callable[[int, int], None]
    PointParameteri: Callable[[int, int], None]
    PolygonOffset: Callable[[Float, Float], None]
    ProvokingVertex: Callable[[int], None]
    ReadBuffer: Callable[[int], None]
    ReadPixels: Callable[[int, int, int, int, int, int, Pointer], None]
    SamplerParameterfv: Callable[[int, int, bytes], None]
    SamplerParameteri: Callable[[int, int, int], None]
    Scissor: Callable[[int, int, int, int], None]
    ShaderStorageBlockBinding: Callable[[int, int, int], None]  # 4.3
    StencilFuncSeparate: Callable[[int, int, int, int], None]
    StencilMaskSeparate: Callable[[int, int], None]
    StencilOpSeparate: Callable[[int, int, int, int], None]
    TexImage2D: Callable[[int, int, int, int, int, int, int, int, Address], None]
    TexImage2DMultisample: Callable[[int, int, int, int, int, bool], None]
    TexImage3D: Callable[[int, int, int, int, int, int, int, int, int, Address], None]
    TexImage3DMultisample: Callable[[int, int, int, int, int, int, bool], None]
    TexParameteri: Callable[[int, int, int], None]
    TexSubImage2D: Callable[[int, int, int, int, int, int, int, int, Address], None]
    TexSubImage3D: Callable[[int, int, int, int, int, int, int, int, int, int, Address], None]
    Uniform1i: Callable[[int, int], None]
    Uniform2f: Callable[[int, Float, Float], None]
    UnmapBuffer: Callable[[int], bool]
    UseProgram: Callable[[int], None]
    VertexAttribDivisor: Callable[[int, int], None]
    VertexAttribIPointer: Callable[[int, int, int, int, Pointer], None]
    VertexAttribPointer: Callable[[int, int, int, bool, int, Pointer], None]
    Viewport: Callable[[int, int, int, int], None]

    def __init__(self, load: Callable[[str], int], validate: bool) -> None:
        """With `validate`, each function raises the error that it causes."""
        for name, signature in Functions.__annotations__.items():
            if address := load("gl" + name):
                function = _prototype(signature, name in _SLOW)(address)
                if validate and name != "GetError":
                    function.errcheck = self._checker(f"at gl{name}")
                setattr(self, name, function)

    def check(self, when: str) -> None:
        """Raises any error recorded since the last check."""
        if code := self.GetError():
            # A driver may keep one flag for each kind of error. A lost one never runs out of them.
            for _ in _ERRORS:
                self.GetError()
            kind = DeviceLost if code == GL.CONTEXT_LOST else Error
            raise kind(f"OpenGL reported {_ERRORS.get(code, hex(code))} {when}")

    def integer(self, name: int) -> int:
        values = (ctypes.c_int64 * 4)()
        self.GetInteger64v(name, values)
        return int(values[0])

    def has_extension(self, name: str) -> bool:
        count = self.integer(GL.NUM_EXTENSIONS)
        return name.encode() in (self.GetStringi(GL.EXTENSIONS, index) for index in range(count))

    def triple(self, name: int) -> tuple[int, int, int]:
        x, y, z = values = [(ctypes.c_int * 1)() for _ in range(3)]
        for index, value in enumerate(values):
            self.GetIntegeri_v(name, index, value)
        return x[0], y[0], z[0]

    def _checker(self, when: str) -> Callable[..., object]:
        def checked(result: object, *_: object) -> object:
            self.check(when)
            return result

        return checked


def generate(function: Callable[[int, Values], None]) -> int:
    """One new name from a `Gen*` function."""
    name = names(0)
    function(1, name)
    return int(name[0])


def names(*values: int) -> Values:
    return (ctypes.c_uint * len(values))(*values)


def _prototype(signature: object, slow: bool) -> Any:
    parameters, result = get_args(signature)
    marked = [getattr(parameter, "__metadata__", (ctypes.c_int,))[0] for parameter in parameters]
    # ctypes passes ints, bytes and arrays rightly by itself, three times as fast as when told their types.
    declared = marked if any(kind is not ctypes.c_int for kind in marked) else []
    return (ctypes.CFUNCTYPE if slow else ctypes.PYFUNCTYPE)(_RESULTS[result], *declared)

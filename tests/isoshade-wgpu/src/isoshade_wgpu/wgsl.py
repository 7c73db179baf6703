"""Prints a lowered module as WGSL.

Bindings are in group 0, and a texture's sampler follows it by `SAMPLERS`. The uniform block ends in one
more word, which must be zero. WGSL cannot forbid the fusing or reordering of floats, so each operand
passes through an exclusive or with that word, which the compiler cannot see past.
"""

import math
import struct
from collections.abc import Container

from isoshade import Unsupported, ir
from isoshade.backend import FORMATS, Format
from isoshade.ir import BOOL, FLOAT, INT, UINT, Builtin, Space

SAMPLERS = 100

_SCALARS = {FLOAT: "f32", INT: "i32", UINT: "u32", BOOL: "bool"}
_KINDS = {"2d": "2d", "array": "2d_array", "3d": "3d", "cube": "cube"}
_ARITHMETIC = {"add": "+", "sub": "-", "mul": "*", "div": "/", "quotient": "/"}
_LOGIC = {"and": "&", "or": "|", "bit_and": "&", "bit_or": "|", "bit_xor": "^"}
_COMPARISONS = {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "=="}
_PRIMITIVES = {
    **{name: f"({{0}} {sign} {{1}})" for name, sign in (_ARITHMETIC | _LOGIC | _COMPARISONS).items()},
    "neg": "(- {0})",
    "not": "(!{0})",
    "bit_not": "(~{0})",
    "ne": "(!({0} == {1}))",  # true of NaN, which `!=` need not be
    "shl": "({0} << {words}({1}))",
    "shr": "({0} >> {words}({1}))",
    "choose": "select({2}, {1}, {0})",
    "convert": "{type}({0})",
    "bitcast": "bitcast<{type}>({0})",
    "highest_bit": "{type}(firstLeadingBit({0}))",
    "popcount": "countOneBits({0})",
    "reverse_bits": "reverseBits({0})",
    "round_even": "round({0})",
    "inversesqrt": "inverseSqrt({0})",
    "positive_pow": "pow({0}, {1})",
    "rough_log2": "log2({0})",
    "dfdx": "dpdxFine({0})",
    "dfdy": "dpdyFine({0})",
}  # the others are functions of the same name
_SAMPLES = {"sample": "", "bias": "Bias", "level": "Level", "gradient": "Grad", "compare": "CompareLevel"}
_BUILTINS = {
    Builtin.FRAG_COORD: "position",
    Builtin.LOCAL_ID: "local_invocation_id",
    Builtin.GROUP_ID: "workgroup_id",
}


def emit(module: ir.Module, writable: Container[int | None] = ()) -> str:
    """`writable` holds the bindings of buffers to declare so, though nothing stores to them."""
    return _Printer(module, writable).text


def format_name(format: Format) -> str:
    if format.dtype == "uint8":
        return format.name.replace("8", "8unorm").replace("_", "-")
    return format.name[:-1] + {FLOAT: "float", INT: "sint", UINT: "uint"}[format.scalar]


class _Printer:
    def __init__(self, module: ir.Module, writable: Container[int | None]) -> None:
        self._writable = writable
        self._names: dict[ir.Variable | ir.Function, str] = {}
        self._structs: dict[str, str] = {}  # names by their members
        everything = ir.walk(*module.entry.body, calls=True)
        self._atomic = {ir.root_of(node.place) for node in everything if isinstance(node, ir.Atomic)}
        members = [
            f"{self._name(v)}: {self._type(v.type)}, " for v in module.variables if v.space is Space.UNIFORM
        ]
        lines = [
            f"struct Uniforms {{ {''.join(members)}zero: u32 }}",
            "@group(0) @binding(0) var<uniform> uniforms: Uniforms;",
            *(self._global(v) for v in module.variables if v.space is not Space.UNIFORM),
            *map(self._function, ir.functions_of(module.entry)),
            self._main(module),
        ]
        structs = [f"struct {name} {{ {members} }}" for members, name in self._structs.items()]
        self.text = "\n".join(["diagnostic(off, derivative_uniformity);", *structs, *lines, ""])

    def _name(self, owner: ir.Variable | ir.Function) -> str:
        """The number keeps it apart from every other name, WGSL's own included."""
        return self._names.setdefault(owner, f"_{len(self._names)}_{ir.identifier(owner.name)}")

    def _type(self, type: ir.Type, atomic: bool = False) -> str:
        """With `atomic`, every integer in it is one."""
        match type:
            case ir.Scalar():
                return f"atomic<{_SCALARS[type]}>" if atomic and type in (INT, UINT) else _SCALARS[type]
            case ir.Vector(scalar, size):
                return (
                    self._type(ir.Array(scalar, size), True) if atomic else f"vec{size}<{_SCALARS[scalar]}>"
                )
            case ir.Matrix(columns, rows):
                return f"mat{columns}x{rows}<f32>"
            case ir.Array(element, length):
                return f"array<{self._type(element, atomic)}{f', {length}' if length else ''}>"
            case ir.Struct():
                members = ", ".join(
                    f"m{n}: {self._type(part, atomic)}" for n, part in enumerate(ir.parts_of(type))
                )
                return self._structs.setdefault(members, f"Struct{len(self._structs)}")
            case ir.Texture(kind, scalar, compare):
                return "texture_depth_2d" if compare else f"texture_{_KINDS[kind]}<{_SCALARS[scalar]}>"
        return f"texture_storage_{type.kind}<{format_name(FORMATS[str(type.format)])}, read_write>"

    def _global(self, variable: ir.Variable) -> str:
        name, type = self._name(variable), self._type(variable.type, variable in self._atomic)
        if variable.binding is None:
            return f"var<{'workgroup' if variable.space is Space.SHARED else 'private'}> {name}: {type};"
        access = "read_write" if variable.written or variable.binding in self._writable else "read"
        space = f"<storage, {access}>" if variable.space is Space.STORAGE else ""
        text = f"@group(0) @binding({variable.binding}) var{space} {name}: {type};"
        if isinstance(variable.type, ir.Texture):
            sampler = "sampler_comparison" if variable.type.compare else "sampler"
            text += f"\n@group(0) @binding({SAMPLERS + variable.binding}) var sampler{name}: {sampler};"
        return text

    def _main(self, module: ir.Module) -> str:
        """Copies the inputs to globals, and the outputs from them."""
        inputs, outputs, tables = (
            [v for v in module.variables if v.space is space]
            for space in (Space.INPUT, Space.OUTPUT, Space.CONSTANT)
        )
        body = [f"{self._name(v)} = {self._type(v.type)}(port{self._name(v)});" for v in inputs]
        body += [f"{self._name(v)} = {self._constant(v.type, v.value or 0)};" for v in tables]
        body.append(f"{self._name(module.entry)}();")
        # WebGPU's y points up.
        body += [f"{self._name(v)}.y *= -1.0;" for v in outputs if v.builtin is Builtin.POSITION]
        head = f"@{module.stage} {f'@workgroup_size{module.workgroup} ' if module.workgroup else ''}"
        head += f"fn main({', '.join(map(self._port, inputs))})"
        if outputs:
            head = f"struct Outputs {{ {', '.join(map(self._port, outputs))} }}\n{head} -> Outputs"
            body.append(f"return Outputs({', '.join(map(self._name, outputs))});")
        return f"{head} {_braced(body)}"

    def _port(self, variable: ir.Variable) -> str:
        type, builtin = variable.type, variable.builtin
        if builtin in (Builtin.POINT_SIZE, Builtin.POINT_COORD):
            raise Unsupported(f"WGSL has no {builtin.value}")
        if builtin is None:
            mode = "" if variable.interpolation == "smooth" else f" @interpolate({variable.interpolation})"
            return f"@location({variable.location}){mode} port{self._name(variable)}: {self._type(type)}"
        type = ir.shaped(UINT, ir.size_of(type)) if ir.scalar_of(type) is INT else type
        label = f"@builtin({_BUILTINS.get(builtin, builtin.value)})"
        label += " @invariant" if builtin is Builtin.POSITION else ""
        return f"{label} port{self._name(variable)}: {self._type(type)}"

    def _function(self, function: ir.Function) -> str:
        given = function.parameters
        body = [f"var {self._name(v)} = given{self._name(v)};" for v in given]
        body += [f"var {self._name(v)}: {self._type(v.type)};" for v in ir.locals_of(function)]
        body += map(self._statement, function.body)
        parameters = ", ".join(f"given{self._name(v)}: {self._type(v.type)}" for v in given)
        head = f"fn {self._name(function)}({parameters})"
        if function.result:
            head += f" -> {self._type(function.result)}"
            body.append(f"return {self._type(function.result)}();")  # to WGSL, `discard` ends no path
        return f"{head} {_braced(body)}"

    def _statement(self, node: ir.Statement) -> str:
        match node:
            case ir.Assign(ir.Swizzle(ir.Vector(scalar), base, components), value):
                lines = [f"let value = {self._value(value)};", f"let vector = &{self._place(base)};"]
                for n, component in enumerate(components):
                    lines.append(self._store(f"(*vector)[{component}]", scalar, f"value[{n}]", base))
                return _braced(lines)
            case ir.Assign(place, value):
                return self._store(self._place(place), place.type, self._value(value), place)
            case ir.Invoke(function, arguments, result):
                call = f"{self._name(function)}({self._values(arguments)});"
                return f"{self._name(result)} = {call}" if result else call
            case ir.Atomic(kind, place, arguments, result):
                old, operands = self._name(result), f"&{self._place(place)}, {self._values(arguments)}"
                if kind != "compare_exchange":
                    return f"{old} = atomic{kind.title()}({operands});"
                attempt = f"let tried = atomicCompareExchangeWeak({operands});"
                done = f"tried.exchanged || tried.old_value != {self._value(arguments[0])}"
                return "loop " + _braced([attempt, f"if {done} {{ {old} = tried.old_value; break; }}"])
            case ir.ImageStore(variable, at, value):
                return f"textureStore({self._name(variable)}, {self._values((at, value))});"
            case ir.If(condition, then, otherwise):
                rest = f" else {self._block(otherwise)}" if otherwise else ""
                return f"if {self._value(condition)} {self._block(then)}{rest}"
            case ir.Loop(condition, body, step):
                test = f"if !{self._value(condition)} {{ break; }}"
                return "loop " + _braced(
                    [test, *map(self._statement, body), f"continuing {self._block(step)}"]
                )
            case ir.Jump(kind):
                return f"{kind};"
            case ir.Return(value):
                return f"return {self._value(value)};" if value else "return;"
        return "workgroupBarrier(); storageBarrier(); textureBarrier();"

    def _block(self, block: ir.Block) -> str:
        return _braced([*map(self._statement, block)])

    def _store(self, text: str, type: ir.Type, value: str, place: ir.Expression) -> str:
        """Memory that holds atomics is stored, as it is loaded, one number at a time."""
        if ir.root_of(place) not in self._atomic or type in (FLOAT, BOOL) or isinstance(type, ir.Matrix):
            return f"{text} = {value};"
        if isinstance(type, ir.Scalar):
            return f"atomicStore(&{text}, {value});"
        stores = [self._store(f"(*whole){path}", part, f"parts{path}", place) for path, part in _parts(type)]
        return _braced([f"let parts = {value};", f"let whole = &{text};", *stores])

    def _load(self, text: str, type: ir.Type) -> str:
        if type in (FLOAT, BOOL) or isinstance(type, ir.Matrix):
            return text
        if isinstance(type, ir.Scalar):
            return f"atomicLoad(&{text})"
        return (
            f"{self._type(type)}({', '.join(self._load(text + path, part) for path, part in _parts(type))})"
        )

    def _place(self, node: ir.Expression) -> str:
        match node:
            case ir.Load(variable=variable):
                return ("uniforms." if variable.space is Space.UNIFORM else "") + self._name(variable)
            case ir.Field():
                return f"{self._place(node.base)}.m{node.number}"
            case ir.Index():
                return f"{self._place(node.base)}[{self._value(node.index)}]"
            case ir.Swizzle(components=(component,)):
                return f"{self._place(node.base)}[{component}]"
        return self._value(node)

    def _values(self, nodes: tuple[ir.Expression, ...]) -> str:
        return ", ".join(map(self._value, nodes))

    def _value(self, node: ir.Expression) -> str:
        match node:
            case ir.Constant():
                return self._constant(node.type, node.value)
            case ir.Construct():
                return f"{self._type(node.type)}({self._values(node.arguments)})"
            case ir.Call():
                return f"{self._name(node.function)}({self._values(node.arguments)})"
            case ir.Swizzle():
                return f"{self._value(node.base)}.{''.join('xyzw'[n] for n in node.components)}"
            case ir.Operation():
                return self._operation(node)
            case ir.TextureRead():
                return self._texture_read(node)
        return (
            self._load(self._place(node), node.type)
            if ir.root_of(node) in self._atomic
            else self._place(node)
        )

    def _constant(self, type: ir.Type, value: ir.Value) -> str:
        if isinstance(value, tuple):
            return f"{self._type(type)}({', '.join(map(self._constant, ir.parts_of(type), value))})"
        if not math.isfinite(value):  # which is an error in a constant expression
            return f"bitcast<f32>({struct.unpack('I', struct.pack('f', value))[0]}u ^ uniforms.zero)"
        return f"{value!r}f" if type is FLOAT else f"{self._type(type)}({str(value).lower()})"

    def _operation(self, node: ir.Operation) -> str:
        operands, first = [*map(self._value, node.arguments)], node.arguments[0].type
        words = self._type(ir.shaped(UINT, ir.size_of(first)))
        if ir.scalar_of(first) is FLOAT:
            hide = f"bitcast<{self._type(first)}>(bitcast<{words}>({{}}) ^ {words}(uniforms.zero))"
            operands = [*map(hide.format, operands)]
        if node.name not in _PRIMITIVES:
            return f"{node.name}({', '.join(operands)})"
        return _PRIMITIVES[node.name].format(*operands, type=self._type(node.type), words=words)

    def _texture_read(self, node: ir.TextureRead) -> str:
        name, arguments, texture = (
            self._name(node.variable),
            [*map(self._value, node.arguments)],
            node.variable.type,
        )
        layered = isinstance(texture, ir.Texture) and texture.kind == "array"
        if node.method == "size":
            size = f"textureDimensions({', '.join([name, *arguments])})"
            return (
                f"{self._type(node.type)}({f'vec3({size}, textureNumLayers({name}))' if layered else size})"
            )
        if layered:
            at = arguments[0]
            arguments[0] = f"{at}.xy, {at}.z" if node.method == "fetch" else f"{at}.xy, i32(round({at}.z))"
        if node.method in _SAMPLES:
            return f"textureSample{_SAMPLES[node.method]}({name}, sampler{name}, {', '.join(arguments)})"
        return f"textureLoad({name}, {', '.join(arguments)})"


def _parts(type: ir.Type) -> list[tuple[str, ir.Type]]:
    return [
        (f".m{n}" if isinstance(type, ir.Struct) else f"[{n}]", part)
        for n, part in enumerate(ir.parts_of(type))
    ]


def _braced(lines: list[str]) -> str:
    return "\n".join(["{", *lines]).replace("\n", "\n    ") + "\n}"

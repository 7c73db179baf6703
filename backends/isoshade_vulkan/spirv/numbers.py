"""The numbers that the SPIR-V specification gives to the instructions and operands in use.

They are plain ints, which are much quicker than enums both to define and to look up.
"""


class Op:
    Name = 5
    MemberName = 6
    Extension = 10
    ExtInstImport = 11
    ExtInst = 12
    MemoryModel = 14
    EntryPoint = 15
    ExecutionMode = 16
    Capability = 17
    TypeVoid = 19
    TypeBool = 20
    TypeInt = 21
    TypeFloat = 22
    TypeVector = 23
    TypeMatrix = 24
    TypeImage = 25
    TypeSampledImage = 27
    TypeArray = 28
    TypeRuntimeArray = 29
    TypeStruct = 30
    TypePointer = 32
    TypeFunction = 33
    ConstantTrue = 41
    ConstantFalse = 42
    Constant = 43
    ConstantComposite = 44
    ConstantNull = 46
    Function = 54
    FunctionParameter = 55
    FunctionEnd = 56
    FunctionCall = 57
    Variable = 59
    ImageTexelPointer = 60
    Load = 61
    Store = 62
    AccessChain = 65
    Decorate = 71
    MemberDecorate = 72
    VectorExtractDynamic = 77
    VectorShuffle = 79
    CompositeConstruct = 80
    CompositeExtract = 81
    ImageSampleImplicitLod = 87
    ImageSampleExplicitLod = 88
    ImageSampleDrefExplicitLod = 90
    ImageFetch = 95
    ImageRead = 98
    ImageWrite = 99
    Image = 100
    ImageQuerySizeLod = 103
    ImageQuerySize = 104
    ConvertFToU = 109
    ConvertFToS = 110
    ConvertSToF = 111
    ConvertUToF = 112
    UConvert = 113
    SConvert = 114
    ConvertUToPtr = 120
    Bitcast = 124
    SNegate = 126
    FNegate = 127
    IAdd = 128
    FAdd = 129
    ISub = 130
    FSub = 131
    IMul = 132
    FMul = 133
    UDiv = 134
    SDiv = 135
    FDiv = 136
    Any = 154
    All = 155
    LogicalEqual = 164
    LogicalNotEqual = 165
    LogicalOr = 166
    LogicalAnd = 167
    LogicalNot = 168
    Select = 169
    IEqual = 170
    INotEqual = 171
    UGreaterThan = 172
    SGreaterThan = 173
    UGreaterThanEqual = 174
    SGreaterThanEqual = 175
    ULessThan = 176
    SLessThan = 177
    ULessThanEqual = 178
    SLessThanEqual = 179
    FOrdEqual = 180
    FUnordNotEqual = 183
    FOrdLessThan = 184
    FOrdGreaterThan = 186
    FOrdLessThanEqual = 188
    FOrdGreaterThanEqual = 190
    ShiftRightLogical = 194
    ShiftRightArithmetic = 195
    ShiftLeftLogical = 196
    BitwiseOr = 197
    BitwiseXor = 198
    BitwiseAnd = 199
    Not = 200
    BitReverse = 204
    BitCount = 205
    DPdxFine = 210
    DPdyFine = 211
    ControlBarrier = 224
    AtomicExchange = 229
    AtomicCompareExchange = 230
    AtomicIAdd = 234
    AtomicSMin = 236
    AtomicUMin = 237
    AtomicSMax = 238
    AtomicUMax = 239
    AtomicAnd = 240
    AtomicOr = 241
    AtomicXor = 242
    LoopMerge = 246
    SelectionMerge = 247
    Label = 248
    Branch = 249
    BranchConditional = 250
    Kill = 252
    Return = 253
    ReturnValue = 254
    Unreachable = 255


class Glsl:
    """The GLSL.std.450 extended instructions."""

    RoundEven = 2
    Trunc = 3
    FAbs = 4
    SAbs = 5
    Floor = 8
    Ceil = 9
    Sin = 13
    Cos = 14
    Pow = 26
    Exp = 27
    Exp2 = 29
    Log2 = 30
    Sqrt = 31
    InverseSqrt = 32
    UMin = 38
    SMin = 39
    UMax = 41
    SMax = 42
    FindUMsb = 75
    NMin = 79
    NMax = 80
    NClamp = 81


class AddressingModel:
    Logical = 0
    PhysicalStorageBuffer64 = 5348


class BuiltIn:
    Position = 0
    PointSize = 1
    PrimitiveId = 7
    Layer = 9
    FragCoord = 15
    PointCoord = 16
    FrontFacing = 17
    FragDepth = 22
    WorkgroupId = 26
    LocalInvocationId = 27
    VertexIndex = 42
    InstanceIndex = 43
    BaryCoordKHR = 5286


class Capability:
    Shader = 1
    Geometry = 2
    Int64 = 11
    Int64Atomics = 12
    StorageImageExtendedFormats = 49
    ImageQuery = 50
    DerivativeControl = 51
    StorageBuffer16BitAccess = 4433
    StorageBuffer8BitAccess = 4448
    SignedZeroInfNanPreserve = 4466
    ShaderViewportIndexLayerEXT = 5254
    FragmentBarycentricKHR = 5284
    PhysicalStorageBufferAddresses = 5347


class Decoration:
    Block = 2
    ArrayStride = 6
    BuiltIn = 11
    NoPerspective = 13
    Flat = 14
    Centroid = 16
    Invariant = 18
    Coherent = 23
    NonWritable = 24
    Location = 30
    Binding = 33
    DescriptorSet = 34
    Offset = 35
    NoContraction = 42


class Dim:
    Dim2D = 1
    Dim3D = 2
    Cube = 3


class ExecutionMode:
    OriginUpperLeft = 7
    DepthReplacing = 12
    LocalSize = 17
    SignedZeroInfNanPreserve = 4461


class ExecutionModel:
    Vertex = 0
    Fragment = 4
    GLCompute = 5


class ImageFormat:
    Unknown = 0
    Rgba32f = 1
    Rgba16f = 2
    R32f = 3
    Rgba8 = 4
    Rg32f = 6
    Rg16f = 7
    R16f = 9
    Rg8 = 13
    R8 = 15
    Rgba32i = 21
    Rgba16i = 22
    Rgba8i = 23
    R32i = 24
    Rg32i = 25
    Rg16i = 26
    Rg8i = 27
    R16i = 28
    R8i = 29
    Rgba32ui = 30
    Rgba16ui = 31
    Rgba8ui = 32
    R32ui = 33
    Rg32ui = 35
    Rg16ui = 36
    Rg8ui = 37
    R16ui = 38
    R8ui = 39


class ImageOperands:
    Bias = 1
    Lod = 2
    Grad = 4
    Sample = 64


class MemoryAccess:
    Aligned = 2


class MemoryModel:
    GLSL450 = 1


class MemorySemantics:
    Relaxed = 0
    AcquireRelease = 8
    UniformMemory = 64
    WorkgroupMemory = 256
    ImageMemory = 2048


class Scope:
    Device = 1
    Workgroup = 2


class StorageClass:
    UniformConstant = 0
    Input = 1
    Uniform = 2
    Output = 3
    Workgroup = 4
    Private = 6
    Function = 7
    PushConstant = 9
    Image = 11
    StorageBuffer = 12
    PhysicalStorageBuffer = 5349

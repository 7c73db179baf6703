"""Between Python's annotations and values and the IR's. Errors are `ShaderError`s with no span."""

from isoshade.lang.reflection.classes import converts_fields, is_generated, is_named_tuple
from isoshade.lang.reflection.coercion import coerce, coerce_to, write_back
from isoshade.lang.reflection.constants import constant_of, operation_of, python_value
from isoshade.lang.reflection.declarations import (
    Declaration,
    class_of,
    defaults_of,
    describe,
    fields_of,
    instance_of,
    is_generic,
    is_struct,
    source_of,
    type_of,
)
from isoshade.lang.reflection.scopes import annotations_of, calling_frame, local_scope
from isoshade.lang.vector import components_of, swizzle_of
from isoshade.operations import sequence_type, tuple_type

__all__ = [
    "Declaration",
    "annotations_of",
    "calling_frame",
    "class_of",
    "coerce",
    "coerce_to",
    "components_of",
    "constant_of",
    "converts_fields",
    "defaults_of",
    "describe",
    "fields_of",
    "instance_of",
    "is_generated",
    "is_generic",
    "is_named_tuple",
    "is_struct",
    "local_scope",
    "operation_of",
    "python_value",
    "sequence_type",
    "source_of",
    "swizzle_of",
    "tuple_type",
    "type_of",
    "write_back",
]

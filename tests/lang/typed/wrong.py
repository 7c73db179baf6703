"""A type checker objects to exactly the lines that are marked."""

import isoshade as iso
from isoshade import ivec2, mat2, mat3, vec2, vec3, vec4


@iso.struct
class Light:
    color: vec3


def mistakes(a: vec2, b: vec3, i: ivec2, m: mat3, picture: iso.Texture2D, data: iso.Storage[float]) -> vec4:
    print(a.z)  # wrong
    print(b.xg)  # wrong
    print(a + b)  # wrong
    print(m * b)  # wrong
    print(m * m)  # wrong
    print(m @ a)  # wrong
    print(a & 1)  # wrong
    b.xx = a  # wrong
    b.xy = b  # wrong
    i.x = 0.5  # wrong
    vec3(1, 2)  # wrong
    vec3(a)  # wrong
    vec4(b, a, 1)  # wrong
    vec2("1", 2)  # wrong
    mat2(a, a, a)  # wrong
    Light(a)  # wrong
    iso.dot(a, b)  # wrong
    iso.cross(a, a)  # wrong
    iso.mix(a, b, 0.5)  # wrong
    iso.clamp(a, 0)  # wrong
    iso.sin(m)  # wrong
    iso.bit_count(a)  # wrong
    iso.less_than(a, b)  # wrong
    iso.atomic_add(data, 0, "1")  # wrong
    picture.sample(b)  # wrong
    picture.fetch(a)  # wrong
    data[0.5] = 1  # wrong
    data[0] = a  # wrong
    return b  # wrong

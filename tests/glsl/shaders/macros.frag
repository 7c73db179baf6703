#version 300 es
#extension GL_EXT_shader_implicit_conversions : enable
#pragma once
#define CAT(a, b) a ## b
#define CALL(f, ...) f(__VA_ARGS__)
#define EMPTY
#define TYPE(n) CAT(vec, n)
#define OUT layout(location = 0) out
#ifndef STEPS
#  define STEPS (1 << 2)
#elif STEPS > 3 ? defined(CAT) : ~0 % 7
#  undef STEPS
#else
#  error too few "steps"
#endif
#line 20 1
precision highp float; /* a comment
that goes on */
OUT TYPE(4) CAT(col, or);
void main() { EMPTY color = CALL(TYPE(4), STEPS, __LINE__, __FILE__, CAT(1, .5)); }

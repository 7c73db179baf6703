#version 410 core

const vec2 CORNERS[3] = vec2[3](vec2(0.0, -0.6), vec2(0.6), vec2(-0.6, 0.6));

layout(std140) uniform Uniforms {
    float angle;
};

layout(location = 0) in vec3 color;
layout(location = 0) out vec3 v0_color;
invariant gl_Position;

void main() {
    precise vec2 p = CORNERS[max(min(gl_VertexID, 2), 0)];
    precise float c = cos(angle);
    precise float s = sin(angle);
    precise vec4 tmp = vec4(p.x * c - p.y * s, p.x * s + p.y * c, 0.0, 1.0);
    gl_Position = tmp;
    v0_color = color;
}

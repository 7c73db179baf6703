#version 450
#extension GL_ARB_separate_shader_objects : enable

layout(set = 0, binding = 0, std140) uniform Camera { mat4 projection; mat4 view; } camera;
layout(push_constant) uniform Push { vec2 shift; layout(offset = 16) float scale; };
layout(constant_id = 0) const int COPIES = 2;

layout(location = 0) in vec2 position;
layout(location = 1) in vec3 normal;
layout(location = 0) out Surface { vec2 uv; flat int copy; } surface;
out gl_PerVertex { vec4 gl_Position; float gl_PointSize; };
invariant gl_Position;

void main() {
    surface.uv = position * 0.5 + 0.5;
    surface.copy = gl_InstanceIndex + COPIES;
    gl_Position = camera.projection * camera.view * vec4(position * scale + shift, 0, 1);
}

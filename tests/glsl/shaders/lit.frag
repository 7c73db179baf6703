#version 450

struct Light { vec3 color; sampler2D cookie; };
uniform Light lights[2];
uniform vec3 ambient = vec3(0.125, 0, 0);
uniform float never_used;
layout(binding = 3) uniform texture2D albedo;
layout(binding = 4) uniform sampler smoothly;

layout(location = 0) in Surface { vec2 uv; flat int copy; } given;
in vec3 never_given;
layout(location = 0) out vec4 results[2];

vec3 shine(Light light, vec2 at) { return light.color * texture(light.cookie, at).r; }

void main() {
    if (given.copy > 2) discard;
    vec3 total = ambient;
    for (int i = 0; i < lights.length(); ++i) total += shine(lights[i], given.uv) + 0.0 * lights[i].color;
    results[0] = vec4(total, 1) * texture(sampler2D(albedo, smoothly), given.uv);
    results[1] = vec4(given.copy);
}

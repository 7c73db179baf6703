#version 450
uniform sampler2D flat2;
uniform sampler1D line;
uniform sampler2DRect rect;
uniform sampler3D volume;
uniform sampler2DArray layers;
uniform isampler2D numbers;
uniform samplerCube cube;
out vec4 color;

vec4 read(int which, vec2 at) {
    switch (which) {
    case 0: return texture(flat2, at);
    case 1: return textureProj(flat2, vec3(at * 2.0, 2));
    case 2: return textureProjLod(flat2, vec4(at * 4.0, 9, 4), 0.0);
    case 3: return textureLodOffset(flat2, at, 0.0, ivec2(1, -1));
    case 4: return textureGradOffset(flat2, at, vec2(0), vec2(0), ivec2(-1, 2));
    case 5: return texelFetchOffset(flat2, ivec2(at * 2.0), 0, ivec2(1));
    case 6: return textureGather(flat2, at + 0.07, 1);
    case 7: return textureGatherOffset(flat2, at + 0.07, ivec2(1, 0));
    case 8: return texture(line, at.x) + texelFetch(line, 1, 0);
    case 9: return texture(rect, at * 4.0) + texelFetch(rect, ivec2(1, 2));
    case 10: return textureOffset(volume, vec3(at, 0.3), ivec3(0, 1, 1));
    case 11: return textureOffset(layers, vec3(at, 1), ivec2(1, 0)) + textureGather(layers, vec3(at + 0.07, 2));
    case 12: return vec4(texelFetch(numbers, ivec2(at * 4.0), 0));
    case 13: return texture(cube, vec3(at - 0.5, 1), 0.5);
    }
    return vec4(textureSize(layers, 0), textureSize(line, 0) + textureSize(rect).y);
}

void main() {
    color = read(int(gl_FragCoord.y), vec2(gl_FragCoord.x / 4.0, 0.4));
}

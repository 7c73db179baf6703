#version 460
layout(local_size_x = 2, local_size_y = 2) in;
struct Layer { float weight; sampler2D maps[2]; };
uniform Layer layers[2];
uniform Tint { vec4 color; mat2x3 turn[2]; } tints[2];
buffer Cells { uint count; ivec2 cells[]; } grids[2];
layout(r32ui) uniform uimage3D volume;
uniform sampler2DArrayShadow shadows;

vec4 blend(Layer layer, int which, inout vec2 at) { return textureOffset(layer.maps[which], at++, ivec2(1)); }

void main() {
    ivec3 id = ivec3(gl_GlobalInvocationID);
    vec2 at = vec2(id.xy) * layers[id.x].weight;
    vec4 color = blend(layers[id.y], id.x, at) * tints[id.x].color + tints[id.y].turn[id.x][1].xyzz;
    grids[id.x].cells[id.y].yx += ivec2(color.xy) * grids[id.y].cells.length();
    uint old = atomicCompSwap(grids[0].count, 0u, packHalf2x16(at));
    imageStore(volume, id, imageLoad(volume, id.zyx) + old + uvec4(textureGather(shadows, at.xyx, 0.5)));
}

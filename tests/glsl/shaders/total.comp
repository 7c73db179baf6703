#version 310 es
layout(local_size_x = 8) in;

struct Item { vec3 place; int weight; };
layout(std430, binding = 0) readonly buffer Items { Item items[]; };
layout(std430, binding = 1) buffer Sums { int total; uint groups[2]; int sums[]; } result;
layout(rgba32f) writeonly uniform highp image2D picture;
shared int partial[gl_WorkGroupSize.x];

void main() {
    uint local = gl_LocalInvocationIndex, at = gl_GlobalInvocationID.x;
    partial[local] = at < uint(items.length()) ? items[at].weight : 0;
    imageStore(picture, ivec2(at, 0), vec4(items[at].place, imageSize(picture).x));
    for (uint gap = gl_WorkGroupSize.x / 2u; gap > 0u; gap >>= 1) {
        memoryBarrierShared();
        barrier();
        if (local < gap) partial[local] += partial[local + gap];
    }
    if (local != 0u) return;
    result.sums[gl_WorkGroupID.x] = partial[0];
    atomicAdd(result.total, partial[0]);
    atomicMax(result.groups[1], gl_NumWorkGroups.x);
}

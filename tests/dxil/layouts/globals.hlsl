// Outside a cbuffer there is no `packoffset`, so a gap ahead of a vector is clang's.
// groups: 1
// buffer: f32 8 as ubo
// buffer: f32 2
float time;
float2 resolution;
float zoom;
RWStructuredBuffer<float> result : register(u1);

[numthreads(2, 1, 1)]
void main(uint i : SV_GroupIndex) { result[i] = time + 2 * resolution[i] + 4 * zoom; }

// Elements that are copied by a loop, with gaps that only HLSL has and gaps that only clang has.
// groups: 1
// buffer: f32 512
// buffer: f32 16
// buffer: f32 438
struct Base { float weights[4]; double exact; };
struct Mesh { float first; Base base; float3 corners[20]; float after[3]; double last; float tail; };
RWStructuredBuffer<Mesh> meshes : register(u0);
RWStructuredBuffer<float> result : register(u1);
struct Track { float samples[70]; float3 end; };
RWStructuredBuffer<Track> tracks : register(u2);

[numthreads(2, 1, 1)]
void main(uint i : SV_GroupIndex) {
  meshes[2 + i] = meshes[i];
  tracks[2 + 2 * i] = tracks[i];
  int back = i + 4;
  result[4 * i] = meshes[i].after[back - 4] + meshes[i].corners[7 * i].z;
  result[4 * i + 1] = float(meshes[i].base.exact);
  result[4 * i + 2] = meshes[i].tail;
}

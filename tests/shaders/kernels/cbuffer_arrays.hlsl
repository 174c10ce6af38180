// Padded arrays and structs in a cbuffer. clang crashes on them for DXIL.
// only: vulkan
// groups: 1
// buffer: f32 32 as ubo
// buffer: f32 32
#ifdef __HLSL_VERSION
struct Light { float3 colour; float power; };
cbuffer Constants : register(b0) {
  float weights[3];
  float tail;
  Light lights[2];
  float last;
};
#define weight(i) weights[i]
#define power(i) lights[i].power
#else
#define word(offset) host::at<float>(0, offset)
#define weight(i) word(16 * (i))
#define tail word(36)
#define power(i) word(60 + 16 * (i))
#define last word(80)
#endif
RWStructuredBuffer<float> output : register(u1);

[numthreads(32, 1, 1)]
void main(uint i : SV_GroupIndex) {
  output[i] = weight(i % 3) + tail * power(i & 1) + last * power(1);
}

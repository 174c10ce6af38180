// clang reaches `inner` at the padding ahead of it.
// groups: 1
// buffer: f32 128 as ubo
// buffer: f32 16
struct Inner { float value; };
struct Outer { float weights[2]; Inner inner; };
cbuffer Constants : register(b0) { Outer outer; };
RWStructuredBuffer<float> result : register(u1);

[numthreads(2, 1, 1)]
void main(uint i : SV_GroupIndex) {
  result[i] = outer.inner.value + outer.weights[i];
}

// clang reaches `last` where `inner` lies.
// refused: `outer` is read where clang 22 reaches more than one field
// groups: 1
// buffer: f32 128 as ubo
// buffer: f32 16
struct Inner { float value; };
struct Outer { float first; Inner inner; float last; };
cbuffer Constants : register(b0) { Outer outer; };
RWStructuredBuffer<float> result : register(u1);

[numthreads(2, 1, 1)]
void main(uint i : SV_GroupIndex) {
  result[i] = outer.last;
}

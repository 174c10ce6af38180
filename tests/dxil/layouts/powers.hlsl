// A whole power of a vector, which clang's optimizer makes `llvm.powi` with one exponent for all lanes.
// groups: 1
// buffer: f32 6
RWStructuredBuffer<float3> colour : register(u0);

[numthreads(1, 1, 1)]
void main() { colour[0] = pow(abs(colour[1]), (float3)5); }

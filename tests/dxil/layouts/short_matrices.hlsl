// DXC gives the last column of a 16-bit matrix the room of whole words.
// clang: -Xclang -fnative-half-type -Xclang -fnative-int16-type
// groups: 1
// buffer: u32 32 as ubo
// buffer: u32 4
cbuffer Constants : register(b0) { matrix<uint16_t, 3, 3> m; uint16_t after; matrix<uint16_t, 4, 4> full; uint last; };
RWStructuredBuffer<uint> result : register(u1);

[numthreads(1, 1, 1)]
void main() {
  result[0] = m[1][2];
  result[1] = after;
  result[2] = full[3][1];
  result[3] = last;
}

// clang packs bit-fields into bytes, where HLSL has whole integers.
// refused: `records` has bit-fields
// groups: 1
// buffer: u32 8
struct Record { uint kind : 3; uint count; };
RWStructuredBuffer<Record> records : register(u0);

[numthreads(1, 1, 1)]
void main() { records[1].count = 7; }

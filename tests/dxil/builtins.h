// More of HLSL's library for clang, beside what hlsl.h has.
#define BUILTIN(B) __attribute__((clang_builtin_alias(__builtin_hlsl_##B)))
namespace hlsl {
#ifdef __HLSL_ENABLE_16_BIT
typedef short int16_t;
typedef unsigned short uint16_t;
#endif
BUILTIN(elementwise_splitdouble) void asuint(double, out uint, out uint);
inline bool CheckAccessFullyMapped(uint status) { return status != 0; }
BUILTIN(adduint64) uint2 AddUint64(uint2, uint2);
BUILTIN(select) float4 select(bool4, float4, float4);
BUILTIN(wave_active_ballot) __attribute__((convergent)) uint4 WaveActiveBallot(bool);
BUILTIN(wave_active_sum) __attribute__((convergent)) uint64_t WaveActiveSum(uint64_t);
BUILTIN(wave_active_max) __attribute__((convergent)) double WaveActiveMax(double);
BUILTIN(wave_active_sum) __attribute__((convergent)) uint3 WaveActiveSum(uint3);
BUILTIN(wave_read_lane_at) __attribute__((convergent)) float2 WaveReadLaneAt(float2, uint);
BUILTIN(wave_read_lane_at) __attribute__((convergent)) bool WaveReadLaneAt(bool, uint);
} // namespace hlsl

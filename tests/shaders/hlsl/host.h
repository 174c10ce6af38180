// HLSL's library in C++, so that clang and the CPU give the buffers that a kernel should leave.
// Usage of the program: GROUPS_X FILE... Each invocation is a thread and a wave of its own.
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

namespace hlsl {
#define VECTOR(T, N) typedef T T##N __attribute__((ext_vector_type(N)));
#define VECTORS(T) VECTOR(T, 2) VECTOR(T, 3) VECTOR(T, 4)
typedef unsigned uint;
typedef unsigned long uint64_t;
VECTORS(int) VECTORS(uint) VECTORS(float) VECTORS(double)
#define groupshared static

namespace host {
extern const uint3 threads;
void invoke();
char *buffers[16];
long sizes[16];
pthread_barrier_t barrier;
template <class T> concept Vector = requires(T x) { x[0]; };
template <class T> constexpr int lanes = __builtin_vectorelements(T);
template <class T> T &at(int buffer, long offset) { return *(T *)(buffers[buffer] + offset); }
template <class T> T make(auto... parts) {
  T all = 0;
  int next = 0;
  auto append = [&]<class P>(P part) {
    if constexpr (Vector<P>) for (int i = 0; i < lanes<P>; i++) all[next++] = part[i];
    else all[next++] = part;
  };
  (append(parts), ...);
  return all;
}
template <class T> T each(auto f, T x, auto... rest) {
  if constexpr (Vector<T>) for (int i = 0; i < lanes<T>; i++) x[i] = f(x[i], T(rest)[i]...);
  else x = f(x, T(rest)...);
  return x;
}
} // namespace host
#define float2(...) host::make<float2>(__VA_ARGS__)
#define float3(...) host::make<float3>(__VA_ARGS__)
#define float4(...) host::make<float4>(__VA_ARGS__)
#define int4(...) host::make<int4>(__VA_ARGS__)
#define uint2(...) host::make<uint2>(__VA_ARGS__)
#define uint4(...) host::make<uint4>(__VA_ARGS__)

template <class T> struct Buffer {
  int binding;
  T &operator[](uint index) const { return host::at<T>(binding, index * sizeof(T)); }
  void GetDimensions(uint &count, uint &stride) const { count = host::sizes[binding] / (stride = sizeof(T)); }
};
#define RWBuffer Buffer
#define StructuredBuffer Buffer
#define RWStructuredBuffer Buffer

#define ONE(F, E) template <class T> T F(T a) { return host::each([](auto x) { return E; }, a); }
#define TWO(F, E) template <class T> T F(T a, auto b) { return host::each([](auto x, auto y) { return E; }, a, b); }
#define LIBM(F) ONE(F, ::F(double(x)))
LIBM(sqrt) LIBM(floor) LIBM(ceil) LIBM(trunc) LIBM(sin) LIBM(cos) LIBM(tan) LIBM(asin) LIBM(acos) LIBM(atan)
LIBM(sinh) LIBM(cosh) LIBM(tanh) LIBM(exp) LIBM(exp2) LIBM(log) LIBM(log2) LIBM(log10)
ONE(abs, x < 0 ? -x : x) ONE(round, ::rint(x)) ONE(frac, x - ::floor(x)) ONE(rsqrt, 1 / ::sqrt(x)) ONE(rcp, 1 / x)
ONE(saturate, x > 1 ? 1 : x > 0 ? x : 0) ONE(degrees, x * 180 / M_PI) ONE(radians, x * M_PI / 180)
ONE(sign, (x > 0) - (x < 0)) ONE(countbits, __builtin_popcount(x)) ONE(reversebits, __builtin_bitreverse32(x))
ONE(firstbitlow, __builtin_ffs(x) - 1)
TWO(min, y < x ? y : x) TWO(max, y > x ? y : x) TWO(pow, ::pow(x, y)) TWO(atan2, ::atan2(x, y)) TWO(step, y >= x)
template <class T> T clamp(T x, auto low, auto high) { return min(max(x, low), high); }
template <class T> T lerp(T a, T b, auto t) { return a + t * (b - a); }
template <class T> T mad(T a, T b, T c) { return a * b + c; }
template <class T> auto dot(T a, T b) {
  auto sum = a[0] * b[0];
  for (int i = 1; i < host::lanes<T>; i++) sum += a[i] * b[i];
  return sum;
}
float length(auto x) { return sqrt(dot(x, x)); }
auto normalize(auto x) { return x / length(x); }
float3 cross(float3 a, float3 b) { return a.yzx * b.zxy - a.zxy * b.yzx; }
bool any(auto x) { return __builtin_reduce_or(x); }
bool all(auto x) { return __builtin_reduce_and(x); }
bool isnan(float x) { return x != x; }
bool isinf(float x) { return abs(x) == INFINITY; }
uint asuint(auto x) { return __builtin_bit_cast(uint, x); }
float asfloat(auto x) { return __builtin_bit_cast(float, x); }
double asdouble(uint low, uint high) { return __builtin_bit_cast(double, uint64_t(high) << 32 | low); }
float f16tof32(uint x) { return __builtin_bit_cast(_Float16, (unsigned short)x); }
int dot4add_i8packed(uint a, uint b, int sum) {
  for (int i = 0; i < 32; i += 8) sum += (signed char)(a >> i) * (signed char)(b >> i);
  return sum;
}
uint dot4add_u8packed(uint a, uint b, uint sum) {
  for (int i = 0; i < 32; i += 8) sum += (a >> i & 255) * (b >> i & 255);
  return sum;
}

void GroupMemoryBarrierWithGroupSync() { pthread_barrier_wait(&host::barrier); }
ONE(WaveActiveSum, x) ONE(WaveActiveMin, x) ONE(WaveActiveMax, x) TWO(WaveReadLaneAt, x)
ONE(WaveActiveAllTrue, x) ONE(WaveActiveAnyTrue, x)
uint WaveActiveCountBits(bool x) { return x; }
bool WaveIsFirstLane() { return true; }
uint WaveGetLaneIndex() { return 0; }
uint WaveGetLaneCount() { return 1; }

uint3 SV_GroupID;
thread_local uint3 SV_DispatchThreadID, SV_GroupThreadID;
thread_local uint SV_GroupIndex;

extern "C" int run(int argc, char **argv) __asm__("main");
int run(int argc, char **argv) {
  using namespace host;
  for (int i = 0; i < argc - 2; i++) {
    FILE *file = fopen(argv[i + 2], "rb");
    sizes[i] = fread(buffers[i] = (char *)malloc(1 << 22), 1, 1 << 22, file);
  }
  auto start = [](void *index) -> void * {
    uint i = SV_GroupIndex = (long)index;
    SV_GroupThreadID = {i % threads.x, i / threads.x % threads.y, i / threads.x / threads.y};
    SV_DispatchThreadID = SV_GroupID * threads + SV_GroupThreadID;
    return invoke(), nullptr;
  };
  pthread_t group[1024];
  long count = threads.x * threads.y * threads.z;
  pthread_barrier_init(&barrier, nullptr, count);
  for (; SV_GroupID.x < uint(atoi(argv[1])); SV_GroupID.x++) {
    for (long i = 0; i < count; i++) if (pthread_create(&group[i], nullptr, start, (void *)i)) return 1;
    for (long i = 0; i < count; i++) pthread_join(group[i], nullptr);
  }
  for (int i = 0; i < argc - 2; i++) fwrite(buffers[i], 1, sizes[i], fopen(argv[i + 2], "wb"));
  return 0;
}
// The kernel follows, inside this namespace, where its names hide those of libm.

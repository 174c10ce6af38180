#version 450
layout(local_size_x = 16) in;
layout(binding = 0) readonly buffer Given { vec4 given[]; };
layout(binding = 1) buffer Reals { vec4 reals[]; };
uint at;
void put(vec4 value) { reals[at++] = value; }
void main() {
    uint n = gl_GlobalInvocationID.x + 48 * gl_GlobalInvocationID.y;
    if (n >= 32) return;
    at = 64 * n;
    vec4 u = given[n], v = given[n + 40], x = u * 8 - 4.4, y = v * 6 - 3.3, halves = vec4(n) / 2 - vec4(8, 7, 0, 2.5);
    put(round(x)); put(roundEven(halves)); put(trunc(x)); put(floor(x)); put(ceil(x)); put(fract(x)); put(abs(x));
    put(sign(halves)); put(radians(x)); put(degrees(x)); put(sin(x)); put(cos(x)); put(tan(u)); put(asin(u * 1.8 - 0.9));
    put(acos(u * 1.8 - 0.9)); put(atan(x)); put(atan(x, y)); put(sinh(x)); put(cosh(x)); put(tanh(x)); put(asinh(x));
    put(acosh(u + 1.1)); put(atanh(u * 1.8 - 0.95)); put(pow(u, y)); put(exp(x)); put(log(u)); put(exp2(x)); put(log2(u));
    put(sqrt(u)); put(inversesqrt(u)); put(min(x, y)); put(max(x, y)); put(clamp(x, -u, v)); put(clamp(x, 0, 1));
    put(mix(x, y, u)); put(mix(x, y, lessThan(u, v))); put(step(x, y)); put(smoothstep(-u, v, x)); put(fma(x, y, u));
    put(mod(x, y)); put(mod(x, 1.5));
    vec4 whole; put(modf(x, whole)); put(whole);
    ivec4 exponent; put(frexp(x * y, exponent)); put(vec4(exponent)); put(ldexp(x, ivec4(y)));
    put(vec4(length(x), length(x.y), distance(x.xyz, y.xyz), dot(x.xy, y.zw)));
    put(vec4(cross(x.xyz, y.xyz), normalize(x.w))); put(normalize(x)); put(faceforward(x, y, u)); put(reflect(x, normalize(y)));
    put(refract(normalize(x), normalize(y), u.x * 2));
    put(vec4(isnan(uintBitsToFloat(uvec4(0x7fc00000, 0x7f800000, 1, 0xff800000) + n % 2))));
    put(vec4(isinf(uintBitsToFloat(uvec4(0x7fc00000, 0x7f800000, 1, 0xff800000) + n % 2))));
    put(vec4(any(greaterThan(x, y)), all(notEqual(x, y)), not(bvec2(n & 1, n & 2))));
    put(vec4(atan(0.0 * u.x, -u.y), atan(u.x, 0.0 * u.y), tanh(u.x * 100), exp(-u.x * 200)));
    precise vec4 kept = x * y + u;
    put(kept);
}

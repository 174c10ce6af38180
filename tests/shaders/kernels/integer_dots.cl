// The integer dot products, with each mixture of signs.
// groups: 2 of 32
// buffer: u32 256
// buffer: u32 1024
#ifdef __SPIRV__
#define DOT(x, y) dot(x, y)
#define SATURATED(x, y, start) dot_acc_sat(x, y, start)
#define PACKED(kind, X, Y, x, y) dot_4x8packed_##kind(x, y)
#define PACKED_SATURATED(kind, X, Y, x, y, start) dot_acc_sat_4x8packed_##kind(x, y, start)
#else
// The driver's own compiler gets what the extension's text says.
#define DOT(x, y) ((x).s0 * (y).s0 + (x).s1 * (y).s1 + (x).s2 * (y).s2 + (x).s3 * (y).s3)
#define SATURATED(x, y, start) add_sat((__typeof__(start))DOT(x, y), start)
#define PACKED(kind, X, Y, x, y) DOT(as_##X(x), as_##Y(y))
#define PACKED_SATURATED(kind, X, Y, x, y, start) SATURATED(as_##X(x), as_##Y(y), start)
#endif

kernel void integer_dots(global const uint4 *given, global uint4 *results) {
    int n = get_global_id(0);
    uint x = given[n].x * 2654435761u, y = given[n].y * 40503u + n * 0x81828384u, high = ~0u - n * 2000;
    int edge = n % 2 ? INT_MAX - n * 300 : INT_MIN + n * 300;
    uchar4 ux = as_uchar4(x), uy = as_uchar4(y);
    char4 sx = as_char4(x), sy = as_char4(y);
    results[4 * n] = (uint4)(DOT(ux, uy), DOT(sx, sy), DOT(ux, sy), DOT(sx, uy));
    results[4 * n + 1] = (uint4)(SATURATED(ux, uy, high), SATURATED(sx, sy, edge), SATURATED(ux, sy, edge), SATURATED(sx, uy, edge));
    results[4 * n + 2] = (uint4)(PACKED(uu_uint, uchar4, uchar4, x, y), PACKED(ss_int, char4, char4, x, y),
        PACKED(us_int, uchar4, char4, x, y), PACKED(su_int, char4, uchar4, x, y));
    results[4 * n + 3] = (uint4)(PACKED_SATURATED(uu_uint, uchar4, uchar4, x, y, high), PACKED_SATURATED(ss_int, char4, char4, x, y, edge),
        PACKED_SATURATED(us_int, uchar4, char4, x, y, edge), PACKED_SATURATED(su_int, char4, uchar4, x, y, edge));
}

#version 450
layout(local_size_x = 4) in;
layout(binding = 0) readonly buffer Given { mat4 given[]; };
struct Row { mat4 a; mat3 b; mat2 c; mat3x4 d; mat4x2 e; vec4 f; vec4 g; };
layout(binding = 1) buffer Rows { Row rows[]; };
void main() {
    uint n = gl_GlobalInvocationID.x + 12 * gl_GlobalInvocationID.y;
    mat4 m = given[n], k = given[n + 1];
    rows[n] = Row(inverse(m) * k + m * 2 - k / 3, inverse(mat3(m)), matrixCompMult(inverse(mat2(m)), mat2(k)),
        outerProduct(m[1], k[2].xyz), transpose(mat2x4(m)) * k, m * k[0] + k[1] * m,
        vec4(determinant(m), determinant(mat3(k)), determinant(mat2(m)), (k[3].xy * mat3x2(m)).z));
}

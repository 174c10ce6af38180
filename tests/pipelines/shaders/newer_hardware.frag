#version 460
#extension GL_EXT_fragment_shader_barycentric : require
#extension GL_EXT_fragment_shading_rate : require
#extension GL_ARB_sparse_texture2 : require
#extension GL_ARB_sparse_texture_clamp : require
// not run: lavapipe has no barycentrics and no shading rates
layout(binding = 0) uniform sampler2D plane;
layout(location = 0) pervertexEXT in vec4 corners[3];
layout(location = 0) out vec4 colour;
void main() {
    bool resident = sparseTexelsResidentARB(sparseTextureClampARB(plane, gl_BaryCoordEXT.xy, 1, colour));
    colour += resident ? corners[0] * gl_BaryCoordEXT.x + corners[2] : vec4(gl_ShadingRateEXT);
}

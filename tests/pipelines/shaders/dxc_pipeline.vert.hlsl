// dxc: -fvk-support-nonzero-base-instance
[[vk::binding(0)]] cbuffer Camera { float4x4 view; };
struct Vertex { float3 position : POSITION; float2x2 frame : FRAME; int kind : KIND; };
struct Between {
    float4 position : SV_Position; nointerpolation uint2 ids : IDS; noperspective float2 straight : STRAIGHT; float2x2 frame : FRAME;
    float2 clip : SV_ClipDistance0; float more : SV_ClipDistance1; float cull : SV_CullDistance0;
};
Between main(Vertex v, uint vertex : SV_VertexID, uint instance : SV_InstanceID) {
    Between b = {mul(view, float4(v.position * float3(2, 2, 0.3), 1)), uint2(vertex, instance + 10 * v.kind), v.position.zx, v.frame,
        v.position.xy + 0.6, 0.7 - v.position.x, v.position.z + 0.5};
    return b;
}

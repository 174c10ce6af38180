struct Between {
    float4 position : SV_Position; nointerpolation uint2 ids : IDS; noperspective float2 straight : STRAIGHT; float2x2 frame : FRAME;
};
float4 main(Between b, bool front : SV_IsFrontFace, out float4 more : SV_Target1, out float depth : SV_DepthLessEqual) : SV_Target0 {
    clip(b.straight.x + 0.6);
    more = float4(b.ids, front, b.position.w);
    depth = 0;
    return float4(mul(b.frame, b.straight), ddx(b.straight.x), ddy_fine(b.straight.y));
}

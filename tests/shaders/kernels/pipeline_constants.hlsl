// Push constants, and specialization constants of which the last keeps its default.
// only: vulkan
// groups: 1
// buffer: words 0 0 0 0
// buffer: words 100 2.0 10 20 30 40 as push
// buffer: words 3 0.5 0 as spec
// expect 0: 1130 1160 1190 1220
RWStructuredBuffer<uint> output : register(u0);
struct Settings { uint base; float scale; uint steps[4]; };
[[vk::push_constant]] Settings settings;
[[vk::constant_id(0)]] const uint factor = 7;
[[vk::constant_id(1)]] const float weight = 9;
[[vk::constant_id(2)]] const bool is_off = true;
[[vk::constant_id(9)]] const int extra = 1000;

[numthreads(1, 1, 1)]
void main() {
  for (uint i = 0; i <= factor; i++)
    output[i] = is_off ? 0 : uint(settings.base * settings.scale * weight) + settings.steps[i] * factor + extra;
}

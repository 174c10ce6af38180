// Rays against a tree of spheres, with a stack in a local array, methods, and results through `out`.
// groups: 1
// buffer: f32 60
// buffer: f32 128
StructuredBuffer<float4> spheres : register(t0);
RWStructuredBuffer<float4> pixels : register(u1);

struct Ray {
  float3 origin, direction;
  float3 at(float t) { return origin + t * direction; }
};
struct Hit { float t; float3 normal; int id; };

bool intersect(Ray ray, int id, out Hit hit) {
  float4 sphere = spheres[id];
  float3 to = ray.origin - sphere.xyz;
  float b = dot(to, ray.direction), d = b * b - dot(to, to) + sphere.w * sphere.w;
  hit.t = 1e9f;
  hit.normal = 0;
  hit.id = id;
  if (d < 0.01f)
    return false;
  hit.t = -b - sqrt(d);
  hit.normal = normalize(ray.at(hit.t) - sphere.xyz);
  return true;
}

[numthreads(8, 4, 1)]
void main(uint3 id : SV_DispatchThreadID, uint i : SV_GroupIndex) {
  Ray ray = {float3(0, 0, -6), normalize(float3(float2(id.xy) * 0.1f - 0.3f, 1))};
  Hit best = {100, float3(0, 0, 0), -1};
  int stack[8], top = 0;
  stack[top++] = 0;
  while (top > 0) {
    int node = stack[--top];
    Hit hit;
    bool found = intersect(ray, node, hit);
    if (found && hit.t < best.t)
      best = hit;
    if (node < 7 && (found || node < 3)) {
      stack[top++] = 2 * node + 1;
      stack[top++] = 2 * node + 2;
    }
  }
  pixels[i] = float4(pow(abs(best.normal) + 0.1f, float3(2.2f, 2, 0.5f)), best.t + best.id);
}

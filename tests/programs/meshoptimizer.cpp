// Optimizes, simplifies, clusters and encodes a generated terrain, and decodes it many times.
#include "meshoptimizer.h"
#include <cstdio>
#include <vector>

enum { SIDE = 200, VERTICES = SIDE * SIDE };

template <class T> static void report(const char *name, const std::vector<T> &items) {
  unsigned hash = 0;
  auto *bytes = reinterpret_cast<const unsigned char *>(items.data());
  for (size_t at = 0; at < items.size() * sizeof(T); at++) hash = hash * 31 + bytes[at];
  printf("%s: %zu, hash %08x\n", name, items.size(), hash);
}

int main() {
  std::vector<float> points;
  std::vector<unsigned> indices;
  for (unsigned y = 0; y < SIDE; y++)
    for (unsigned x = 0; x < SIDE; x++) {
      unsigned at = y * SIDE + x;
      points.insert(points.end(), {float(x), float(y), float((x * x + 3 * y * y) % 97) / 16, 1});
      if (x && y) indices.insert(indices.end(), {at, at - 1, at - SIDE, at - 1, at - SIDE - 1, at - SIDE});
    }
  const size_t count = indices.size(), stride = 4 * sizeof(float);
  meshopt_optimizeVertexCache(indices.data(), indices.data(), count, VERTICES);
  meshopt_optimizeOverdraw(indices.data(), indices.data(), count, points.data(), VERTICES, stride, 1.05f);
  meshopt_optimizeVertexFetch(points.data(), indices.data(), count, points.data(), VERTICES, stride);
  report("ordered", indices);

  std::vector<unsigned> few(count);
  few.resize(meshopt_simplify(few.data(), indices.data(), count, points.data(), VERTICES, stride, count / 8, 1));
  report("simplified", few);

  size_t bound = meshopt_buildMeshletsBound(count, 64, 124);
  std::vector<meshopt_Meshlet> meshlets(bound);
  std::vector<unsigned> corners(bound * 64);
  std::vector<unsigned char> triangles(bound * 124 * 3);
  meshlets.resize(meshopt_buildMeshlets(meshlets.data(), corners.data(), triangles.data(), indices.data(), count,
                                        points.data(), VERTICES, stride, 64, 124, 0.5f));
  report("meshlets", meshlets);

  std::vector<unsigned char> packed(meshopt_encodeVertexBufferBound(VERTICES, stride));
  std::vector<unsigned char> listed(meshopt_encodeIndexBufferBound(count, VERTICES));
  packed.resize(meshopt_encodeVertexBuffer(packed.data(), packed.size(), points.data(), VERTICES, stride));
  listed.resize(meshopt_encodeIndexBuffer(listed.data(), listed.size(), indices.data(), count));
  std::vector<short> normals(4 * VERTICES), rotations(4 * VERTICES);
  for (int round = 0; round < 300; round++) {
    if (meshopt_decodeVertexBuffer(points.data(), VERTICES, stride, packed.data(), packed.size())) return 2;
    if (round % 4 == 0 && meshopt_decodeIndexBuffer(indices.data(), count, listed.data(), listed.size())) return 2;
    for (size_t at = 0; at < normals.size(); at++) normals[at] = rotations[at] = at % 4 < 2 ? at % 500 : 2047;
    meshopt_decodeFilterOct(normals.data(), VERTICES, 8);
    meshopt_decodeFilterQuat(rotations.data(), VERTICES, 8);
  }
  report("points", points);
  report("normals", normals);
  report("rotations", rotations);
}

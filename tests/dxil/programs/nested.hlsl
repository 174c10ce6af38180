// Structs in structs, in local arrays and in static variables, with arrays of mixed scalars and copies of whole ones.
// groups: 1
// buffer: u32 320
struct Range { int low; int high; };
struct Node { Range ranges[2]; uint4 links; uint weight; uint flags; };
struct Pair { Node left; Node right; };
RWStructuredBuffer<Pair> pairs : register(u0);
static Range widest = {1, -1};

void widen(Range ranges[2], uint at) {
  widest.low = min(widest.low, ranges[at].low);
  widest.high = max(widest.high, ranges[1 - at].high);
}

[numthreads(16, 1, 1)]
void main(uint i : SV_GroupIndex) {
  Pair pair = pairs[i];
  if (pair.left.weight < pair.right.weight) {
    Node kept = pair.left;
    pair.left = pair.right;
    pair.right = kept;
  }
  Node nodes[2] = {pair.left, pair.right};
  nodes[i & 1].flags++;
  for (uint n = 0, at = i & 1; n < 3; n++, at = nodes[at].links[n % 3] & 1)
    widen(nodes[at].ranges, nodes[at].flags & 1);
  pair.right.ranges[pair.left.flags & 1] = widest;
  pairs[i].left = pair.right;
  pairs[i].right = nodes[i >> 1 & 1];
  pairs[i].right.links[i % 3] = i;
}

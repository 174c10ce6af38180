// A little of each kind of debug information, as C and as C++.
enum colour { RED = -1, GREEN };
struct pair { long first; unsigned second : 5; };
__thread struct pair own[2];
void take(int *, double);

static inline int twice(int n) { return 2 * n; }

#ifdef __cplusplus
namespace space {
template <class T, int N> struct Row : virtual pair { T items[N]; virtual T get() { return items[N - 1]; } };
}
using namespace space;
Row<short, 2> row;
#endif

long walk(struct pair pair, enum colour colour, int count, ...) {
  int kept = colour;
  for (int i = 0; i < count; i++) {
    pair.first += twice(i + 3) + own[i & 1].second;
    take(&kept, i);
    if (kept)
      goto done;
  }
  kept++;
done:
  return pair.first + kept;
}

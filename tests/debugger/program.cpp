// At each call of `stop`, every variable in scope has been given a value.
extern "C" __attribute__((noinline)) void stop() { __asm__ volatile("" ::: "memory"); }

namespace shapes {
inline namespace v1 {
enum class Kind : unsigned char { Round = 1, Flat = 200 };
}

struct Named {
  const char *name = "shape";
  virtual ~Named() {}
};

class Shape : public virtual Named {
protected:
  Kind kind = Kind::Flat;

public:
  static const int sides = -4;
  static int made;
  Shape() { made++; }
  virtual int area(int scale) const = 0;
  int operator()(int scale) const & { return area(scale); }
};
int Shape::made = 10;

struct Square final : Shape {
  int side;
  explicit Square(int side) : side(side) {}
  __attribute__((noinline)) int area(int scale) const override {
    int result = side * side * scale;
    stop();
    return result;
  }
};
} // namespace shapes

namespace {
thread_local long hidden = 5;
}
namespace forms = shapes;
using shapes::Kind;
template <class T> inline T zero = T(3);

template <class T, int N, bool Sorted = false> struct Row {
  T items[N];
  using Item = T;
  __attribute__((noinline)) Item sum() const {
    Item total = zero<T>;
    for (const Item &item : items)
      total += item;
    stop();
    return total;
  }
};

template <class... All> __attribute__((noinline)) int count(All... all) {
  stop();
  return (int(all) + ...);
}

struct Guard {
  int *out, add;
  Guard(int *out, int add) : out(out), add(add) {}
  Guard(const Guard &other) : out(other.out), add(other.add + 1) {}
  ~Guard() { *out += add; }
};

__attribute__((noinline)) Guard copied(Guard guard, int &&moved, int Guard::*member) {
  Guard result(guard.out, guard.*member + moved);
  stop();
  return result;
}

__attribute__((noinline)) int throws(int n) {
  int total = 0;
  try {
    Guard guard(&total, 2);
    if (n > 0)
      throw n + 1;
    total = 9;
  } catch (int caught) {
    stop();
    total += caught;
  }
  return total;
}

__attribute__((noinline)) int closures(int n) {
  using namespace shapes;
  struct Local { int twice; } local = {2 * n};
  auto [first] = local;
  auto add = [&local, n](int more) __attribute__((noinline)) {
    stop();
    return local.twice + n + more;
  };
  return add(first) + int(Kind::Round);
}

int counter = 1;

int main(int words, char **) {
  hidden += words;
  counter += forms::Square(words + 2)(3);
  counter += Row<short, 3>{{1, 2, short(words)}}.sum();
  counter += count(words, 'a', 2.5, true);
  copied(Guard(&counter, 4), 5, &Guard::add);
  counter += throws(words);
  counter += closures(words);
  return counter == 0;
}

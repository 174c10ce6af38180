// The same for C++: virtual calls, exceptions, and variables with dynamic initializers.
static int counter;
__attribute__((noinline)) int next() { return ++counter; }
inline int once = next();
template <class T> struct Holder { static int member; };
template <class T> int Holder<T>::member = next();
thread_local int for_each_thread = next();

struct Shape {
  virtual int sides() const;
  virtual ~Shape();
};
int Shape::sides() const { return 0; }
Shape::~Shape() {}
struct Square : Shape {
  int sides() const override { throw 4; }
};
Square square;
Shape *volatile shape = &square;

extern "C" int from_cpp(int x) {
  static int local = next();
  try {
    return shape->sides();
  } catch (int sides) {
    return x + sides + once + Holder<int>::member + local + for_each_thread;
  }
}

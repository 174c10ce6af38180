// The standard library, and exceptions that cross it, with values that live across the throwing calls.
#include <algorithm>
#include <functional>
#include <future>
#include <iostream>
#include <map>
#include <memory>
#include <mutex>
#include <regex>
#include <sstream>
#include <stdexcept>
#include <thread>
#include <unordered_map>
#include <variant>
#include <vector>

struct Noisy {
  std::string name;
  ~Noisy() { std::cout << "~" << name << ' ' << std::uncaught_exceptions() << '\n'; }
};
struct Left { virtual ~Left() = default; virtual int side() const { return 1; } };
struct Right { virtual ~Right() = default; virtual long weight() const { return 2; } };
struct Both : Left, virtual Right { long weight() const override { return 20; } };

static Noisy global{"global"};
thread_local std::vector<int> own{1, 2, 3};

__attribute__((noinline)) static long double raise(int kind) {
  Noisy inner{"inner"};
  switch (kind) {
  case 0: throw std::runtime_error("runtime");
  case 1: throw 42;
  case 2: throw Both();
  case 3: return std::vector<int>(2).at(5);
  case 4: throw "text";
  case 5: return std::get<int>(std::variant<int, float>(1.5f));
  }
  return kind / 4.0L;
}

__attribute__((noinline)) static void pressure(int kind, long a, double x) {
  long b = a * 3, c = b ^ 5, d = c + a, e = d * d, f = e - b, g = f / 7, h = g + c;
  char *room = static_cast<char *>(__builtin_alloca(kind + 8));
  room[kind] = 'r';
  try {
    try {
      Noisy outer{"outer"};
      x += raise(kind);
      a += 100;
      x += raise(kind % 7);
    } catch (int number) {
      b += number;
      std::throw_with_nested(std::logic_error("nested"));
    }
  } catch (const Right &right) {
    c += right.weight();
  } catch (const std::out_of_range &) {
    d = -d;
  } catch (const std::exception &error) {
    std::cout << error.what() << '\n';
  } catch (...) {
    e = 0;
  }
  std::cout << a << ' ' << b << ' ' << c << ' ' << d << ' ' << e << ' ' << f << ' ' << g << ' ' << h << ' ' << x << room[kind] << '\n';
}

int main() {
  for (int kind = 0; kind < 9; kind++) pressure(kind, kind * 11, kind * 0.5);

  std::vector<int> numbers(500);
  std::generate(numbers.begin(), numbers.end(), [n = 1u]() mutable { return (n = n * 1103515245 + 12345) >> 20; });
  try {
    std::stable_sort(numbers.begin(), numbers.end(), [calls = std::make_shared<int>()](int a, int b) {
      return ++*calls < 900 ? a < b : throw std::range_error("enough");
    });
  } catch (std::range_error error) {
    std::cout << error.what() << '\n';
  }

  std::map<std::string, std::function<double(double)>> table{{"half", [](double x) { return x / 2; }}, {"none", {}}};
  for (auto &[name, function] : table) try {
      std::cout << name << ' ' << function(5) << '\n';
    } catch (std::bad_function_call &) {
      std::cout << "is empty\n";
    }

  std::unordered_map<std::string, int> counts;
  std::istringstream words("a rose is a rose is a rose");
  for (std::string word; words >> word;) counts[std::regex_replace(word, std::regex("[aeiou]+"), "<$&>")]++;
  for (auto &[word, count] : std::map(counts.begin(), counts.end())) std::cout << word << '=' << count << '\n';

  static std::once_flag once;
  auto later = std::async(std::launch::async, [] {
    own.push_back(4);
    std::call_once(once, [] { std::cout << "once " << own.size() << '\n'; });
    return raise(0);
  });
  try {
    later.get();
  } catch (const std::runtime_error &error) {
    std::cout << "from a thread: " << error.what() << ' ' << own.size() << '\n';
  }
  std::unique_ptr<Left> left = std::make_unique<Both>();
  std::cout << dynamic_cast<Right &>(*left).weight() << '\n';
}

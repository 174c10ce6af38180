// Parses, validates and minifies a generated document, with the kernel for the level that it is built for.
#include "simdjson.h"
#include <cstdio>
#include <string>

static std::string document() {
  std::string text = "[";
  unsigned seed = 1;
  for (int id = 0; id < 20000; id++) {
    seed = seed * 1664525 + 1013904223;
    text += id ? ",\n  " : "\n  ";
    text += "{\"id\": " + std::to_string(id) + ", \"score\": " + std::to_string(seed % 100000 / 128.0);
    text += ", \"text\": \"" + std::string(seed >> 26, 'a' + id % 26) + " caf\xc3\xa9 \\\"quoted\\\" \\u00e9\\n\"";
    text += ", \"tags\": [true, null, " + std::to_string(seed) + "]}";
  }
  return text + "\n]";
}

int main() {
#if defined(__AVX512F__)
  const char *kernel = "icelake";
#elif defined(__AVX2__)
  const char *kernel = "haswell";
#else
  const char *kernel = "westmere";
#endif
  auto *chosen = simdjson::get_available_implementations()[kernel];
  if (chosen && chosen->supported_by_runtime_system()) simdjson::get_active_implementation() = chosen;

  simdjson::padded_string text(document());
  std::string short_text(text.size(), ' ');
  simdjson::dom::parser whole;
  simdjson::ondemand::parser lazy;
  double scores = 0;
  size_t letters = 0, ids = 0, minified = 0, valid = 0;
  for (int round = 0; round < 60; round++) {
    for (auto item : whole.parse(text)) {
      scores += double(item["score"]);
      letters += std::string_view(item["text"]).size();
    }
    for (auto item : lazy.iterate(text)) ids += uint64_t(item["id"]);
    valid += simdjson::validate_utf8(text.data(), text.size());
    if (simdjson::minify(text.data(), text.size(), short_text.data(), minified)) return 2;
  }
  printf("%.3f %zu %zu %zu %zu\n", scores, letters, ids, minified, valid);
}

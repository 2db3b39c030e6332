#include "compiler/ir/schedule.h"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <utility>

#include "compiler/support/diagnostic.h"
#include "compiler/support/text.h"

namespace tk {
namespace {

struct Choice {
  std::string_view name;
  int32_t Schedule::* field;
  int32_t most;
  bool isPowerOfTwo = false;
};

constexpr std::array<Choice, 14> kChoices = {{
    {"warps", &Schedule::warps, 32, true},
    {"stages", &Schedule::stages, 16},
    {"merge", &Schedule::merge, 1024, true},
    {"split", &Schedule::split, Schedule::kMostParts, true},
    {"axis", &Schedule::axis, 2},
    {"split_k", &Schedule::splitK, Schedule::kMostParts, true},
    {"cluster", &Schedule::cluster, 1},
    {"unroll", &Schedule::unroll, 32, true},
    {"prefetch", &Schedule::prefetch, 1},
    {"overlap", &Schedule::overlap, 1},
    {"balance", &Schedule::balance, 1},
    {"resident", &Schedule::resident, 32},
    {"producer", &Schedule::producer, 1},
    {"persistent", &Schedule::persistent, 1},
}};

void parseChoice(std::string_view word, Schedule& schedule) {
  const std::string_view name = word.substr(0, word.find('='));
  const auto choice = std::ranges::find(kChoices, name, &Choice::name);
  if (choice == kChoices.end()) {
    std::vector<std::string> names;
    std::ranges::for_each(kChoices, [&](const Choice& known) { names.emplace_back(known.name); });
    fail(DiagnosticKind::Value, {}, concat("a schedule has no choice '", name, "'"), "it has " + join(names, ", "));
  }
  uint32_t value = 0;
  const std::string digits(word.substr(std::min(word.size(), name.size() + 1)));
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
  if (error != std::errc() || *end != 0 || std::cmp_greater(value, choice->most) ||
      (choice->isPowerOfTwo && !std::has_single_bit(value))) {
    fail(DiagnosticKind::Value, {},
         concat("a schedule's ", name, " is ", choice->isPowerOfTwo ? "a power of two" : "a number from 0", " up to ",
                choice->most, ", not '", digits, "'"));
  }
  schedule.*choice->field = static_cast<int32_t>(value);
}

}  // namespace

Schedule Schedule::parse(std::string_view text) {
  Schedule schedule;
  while (!text.empty()) {
    const std::string_view word = text.substr(0, text.find_first_of(" ,"));
    if (!word.empty()) {
      parseChoice(word, schedule);
    }
    text.remove_prefix(std::min(text.size(), word.size() + 1));
  }
  return schedule;
}

std::string Schedule::print() const {
  std::vector<std::string> words;
  for (const Choice& choice : kChoices) {
    if (this->*choice.field != kOpen) {
      words.push_back(concat(choice.name, '=', this->*choice.field));
    }
  }
  return join(words, " ");
}

Schedule Schedule::orElse(const Schedule& other) const {
  Schedule both = *this;
  for (const Choice& choice : kChoices) {
    both.*choice.field = this->*choice.field != kOpen ? this->*choice.field : other.*choice.field;
  }
  return both;
}

}  // namespace tk

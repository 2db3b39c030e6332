// The methods of strings. Letter case and classes of characters know only ASCII, and positions count bytes.
#include <algorithm>

#include "compiler/frontend/python/builtins.h"
#include "compiler/frontend/python/numbers.h"
#include "compiler/frontend/python/operations.h"
#include "compiler/support/text.h"

namespace tk::py {
namespace {

constexpr std::string_view kSpace = " \t\n\r\f\v";
constexpr size_t kNowhere = std::string_view::npos;

enum Side : uint8_t { Left = 1, Right = 2, Both = 3 };

std::string_view self(Call& call) {
  call.ev.spend(static_cast<int64_t>(call[0].text().size() / 64));
  return call[0].text();
}

std::string_view argument(Call& call, size_t index) {
  return toText(call.ev, call[index], concat("the argument of ", call.builtin.name, "()"));
}

Value make(Call& call, std::string_view text) { return call.ev.string(std::string(text)); }

std::string_view stripped(std::string_view text, std::string_view letters, int sides) {
  if ((sides & Left) != 0) {
    text.remove_prefix(std::min(text.find_first_not_of(letters), text.size()));
  }
  return (sides & Right) != 0 ? text.substr(0, text.find_last_not_of(letters) + 1) : text;
}

Value strip(Call& call) {
  return make(call, stripped(self(call), call[1].given() ? argument(call, 1) : kSpace, call.builtin.variant));
}

/// The variant is the first letter of the case to change.
Value changeCase(Call& call) {
  std::string text(self(call));
  for (char& letter : text) {
    if (letter >= call.builtin.variant && letter < call.builtin.variant + 26) {
      letter ^= 0x20;
    }
  }
  return make(call, text);
}

bool hasAffix(std::string_view text, std::string_view affix, int side) {
  return side == Left ? text.starts_with(affix) : text.ends_with(affix);
}

Value testAffix(Call& call) {
  const Values options = call[1].is(Kind::Tuple) ? call[1].items() : Values{call[1]};
  return Value::boolean(std::any_of(options.begin(), options.end(), [&](Value option) {
    return hasAffix(self(call), toText(call.ev, option, "a prefix or suffix"), call.builtin.variant);
  }));
}

Value removeAffix(Call& call) {
  const std::string_view text = self(call);
  const size_t size = hasAffix(text, argument(call, 1), call.builtin.variant) ? argument(call, 1).size() : 0;
  return make(call, text.substr(call.builtin.variant == Left ? size : 0, text.size() - size));
}

std::string_view separatorOf(Call& call) {
  if (argument(call, 1).empty()) {
    call.ev.raise("ValueError", "a separator cannot be empty");
  }
  return argument(call, 1);
}

/// Without a separator, runs of white space separate.
std::vector<std::string> pieces(std::string_view text, std::string_view separator, int64_t cuts, int side) {
  std::vector<std::string> parts;
  const size_t width = std::max<size_t>(separator.size(), 1);
  for (;; --cuts) {
    text = separator.empty() ? stripped(text, kSpace, side) : text;
    size_t at = side == Left ? text.find(separator) : text.rfind(separator);
    if (separator.empty()) {
      at = side == Left ? text.find_first_of(kSpace) : text.find_last_of(kSpace);
    }
    if (at == kNowhere || cuts == 0) {
      break;
    }
    parts.emplace_back(side == Left ? text.substr(0, at) : text.substr(at + width));
    text = side == Left ? text.substr(at + width) : text.substr(0, at);
  }
  if (!text.empty() || !separator.empty()) {
    parts.emplace_back(text);
  }
  if (side == Right) {
    std::reverse(parts.begin(), parts.end());
  }
  return parts;
}

Value listOf(Call& call, const std::vector<std::string>& parts) {
  Values items;
  for (const std::string& part : parts) {
    items.push_back(make(call, part));
  }
  return call.ev.list(std::move(items));
}

Value split(Call& call) {
  const int64_t cuts = call[2].present() ? std::max<int64_t>(toInt(call.ev, call[2], "maxsplit"), -1) : -1;
  return listOf(call, pieces(self(call), call[1].given() ? separatorOf(call) : "", cuts, call.builtin.variant));
}

Value splitLines(Call& call) {
  std::vector<std::string> lines = pieces(self(call), "\n", -1, Left);
  lines.resize(lines.size() - (lines.back().empty() ? 1 : 0));
  return listOf(call, lines);
}

Value partition(Call& call) {
  std::vector<std::string> parts = pieces(self(call), separatorOf(call), 1, call.builtin.variant);
  if (parts.size() == 2) {
    parts.emplace(parts.begin() + 1, argument(call, 1));
  } else {
    parts.insert(call.builtin.variant == Left ? parts.end() : parts.begin(), 2, "");
  }
  return call.ev.tuple(listOf(call, parts).items());
}

Value joinWith(Call& call, const std::vector<std::string>& parts, std::string_view separator) {
  call.ev.spend(static_cast<int64_t>(parts.size()) * static_cast<int64_t>(1 + (separator.size() / 16)));
  return make(call, join(parts, separator));
}

Value replace(Call& call) {
  const int64_t cuts = call[3].present() ? std::max<int64_t>(toInt(call.ev, call[3], "count"), -1) : -1;
  return joinWith(call, pieces(self(call), separatorOf(call), cuts, Left), argument(call, 2));
}

Value joinItems(Call& call) {
  std::vector<std::string> parts;
  for (const Value part : toValues(call.ev, call[1])) {
    if (part.isUnknown()) {
      return part;
    }
    parts.push_back(toText(call.ev, part, "what join() joins"));
    call.ev.spend(static_cast<int64_t>(parts.back().size() / 16));
  }
  return joinWith(call, parts, self(call));
}

Value find(Call& call) {
  const size_t at =
      call.builtin.variant == Right ? self(call).rfind(argument(call, 1)) : self(call).find(argument(call, 1));
  if (at == kNowhere && call.builtin.name == "index") {
    call.ev.raise("ValueError", concat(repr(call.ev, call[1]), " is not in the string"));
  }
  return Value::integer(at == kNowhere ? -1 : static_cast<Integer>(at));
}

Value countOf(Call& call) {
  return Value::integer(static_cast<Integer>(pieces(self(call), separatorOf(call), -1, Left).size()) - 1);
}

/// The variant has 1 to allow digits and 2 to allow letters.
Value consistsOf(Call& call) {
  const std::string_view text = self(call);
  return Value::boolean(!text.empty() && std::all_of(text.begin(), text.end(), [&](char letter) {
    const int kind = letter >= '0' && letter <= '9' ? 1 : ((letter | 0x20) >= 'a' && (letter | 0x20) <= 'z' ? 2 : 0);
    return (kind & call.builtin.variant) != 0;
  }));
}

/// The variant is the format's alignment.
Value pad(Call& call) {
  const std::string_view fill = call[2].present() ? argument(call, 2) : (call.builtin.name == "zfill" ? "0" : " ");
  const int64_t width = std::max<int64_t>(toInt(call.ev, call[1], "the width"), 1);
  return make(call, format(call.ev, call[0], concat(fill, static_cast<char>(call.builtin.variant), width)));
}

/// One `{name!r:spec}` without its braces.
std::string formatField(Call& call, std::string_view field, size_t& automatic) {
  Evaluator& ev = call.ev;
  const size_t colon = std::min(field.find(':'), field.size());
  const std::string_view name = field.substr(0, std::min(field.find('!'), colon));
  Value value = call.arguments.keyword(name);
  if (const Value index = name.empty() ? Value::integer(automatic++) : parseInteger(ev, name, 10); index.present()) {
    value = item(ev, ev.tuple(call.rest), index);
  }
  if (!value.present()) {
    ev.raise("KeyError", concat("format() is given no '", name, "'"));
  }
  if (name.size() < colon) {
    value = ev.string(field[colon - 1] == 's' ? str(ev, value) : repr(ev, value));
  }
  return format(ev, value, field.substr(std::min(colon + 1, field.size())));
}

Value formatFields(Call& call) {
  std::string_view text = self(call);
  std::string out;
  size_t automatic = 0;
  for (size_t at = 0; (at = text.find_first_of("{}")) != kNowhere;) {
    out += text.substr(0, at);
    const bool doubled = at + 1 < text.size() && text[at + 1] == text[at];
    const size_t end = doubled ? at + 1 : text.find('}', at + 1);
    if (end == kNowhere) {
      call.ev.raise("ValueError", "this format string has a lone brace");
    }
    const std::string part =
        doubled ? std::string(1, text[at]) : formatField(call, text.substr(at + 1, end - at - 1), automatic);
    call.ev.spend(static_cast<int64_t>(part.size() / 16));
    out += part;
    text.remove_prefix(end + 1);
  }
  return make(call, out += text);
}

constexpr Builtin kMethods[] = {
    {"format", "self, *args, **kwargs", formatFields},
    {"join", "self, iterable", joinItems},
    {"split", "self, sep=, maxsplit=", split, Left},
    {"rsplit", "self, sep=, maxsplit=", split, Right},
    {"splitlines", "self", splitLines},
    {"partition", "self, sep", partition, Left},
    {"rpartition", "self, sep", partition, Right},
    {"replace", "self, old, new, count=", replace},
    {"strip", "self, chars=", strip, Both},
    {"lstrip", "self, chars=", strip, Left},
    {"rstrip", "self, chars=", strip, Right},
    {"lower", "self", changeCase, 'A'},
    {"upper", "self", changeCase, 'a'},
    {"startswith", "self, prefix", testAffix, Left},
    {"endswith", "self, suffix", testAffix, Right},
    {"removeprefix", "self, prefix", removeAffix, Left},
    {"removesuffix", "self, suffix", removeAffix, Right},
    {"find", "self, sub", find, Left},
    {"rfind", "self, sub", find, Right},
    {"index", "self, sub", find, Left},
    {"count", "self, sub", countOf},
    {"isdigit", "self", consistsOf, 1},
    {"isalpha", "self", consistsOf, 2},
    {"isalnum", "self", consistsOf, 3},
    {"ljust", "self, width, fillchar=", pad, '<'},
    {"rjust", "self, width, fillchar=", pad, '>'},
    {"center", "self, width, fillchar=", pad, '^'},
    {"zfill", "self, width", pad, '>'},
};

}  // namespace

BuiltinTable stringMethods() { return kMethods; }
std::string_view trimmed(std::string_view text) { return stripped(text, kSpace, Both); }

}  // namespace tk::py

#include "compiler/support/json.h"

#include <algorithm>
#include <array>
#include <bit>
#include <nlohmann/json.hpp>

#include "compiler/support/diagnostic.h"
#include "compiler/support/limits.h"
#include "compiler/support/text.h"

namespace tk {
namespace {

constexpr size_t kLineWidth = 110;

std::string_view describe(Json::Kind kind) {
  constexpr std::array<std::string_view, 8> kNames = {"null",     "true or false", "an integer", "a very large integer",
                                                      "a number", "a string",      "a list",     "an object"};
  return kNames[static_cast<size_t>(kind)];
}

void appendQuoted(std::string& out, const std::string& text) {
  out += nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace

/// Receives the parser's events. The library fixes the names of its methods.
class JsonBuilder {
 public:
  // NOLINTBEGIN(readability-identifier-naming, readability-convert-member-functions-to-static)
  bool null() { return add(Json()); }
  bool boolean(bool value) { return add(value); }
  bool number_integer(int64_t value) { return add(value); }
  bool number_unsigned(uint64_t value) { return add(value); }
  bool number_float(double value, const std::string& /*text*/) { return add(value); }
  bool string(std::string& text) { return add(std::move(text)); }
  bool binary(nlohmann::json::binary_t& /*bytes*/) { return false; }
  bool start_object(size_t /*size*/) { return open(Json::object()); }
  bool start_array(size_t /*size*/) { return open(Json::array()); }
  bool end_object() { return close(); }
  bool end_array() { return close(); }
  bool key(std::string& text) {
    open_.back().keys_.push_back(std::move(text));
    return true;
  }
  bool parse_error(size_t /*position*/, const std::string& /*token*/, const nlohmann::json::exception& error) {
    std::string_view message = error.what();
    message.remove_prefix(message.find("] ") + 2);
    message = message.substr(0, message.find("; last read"));
    fail(DiagnosticKind::Input, {}, concat("this is not valid JSON: ", message.substr(0, 200)));
  }
  // NOLINTEND(readability-identifier-naming, readability-convert-member-functions-to-static)

  Json take() { return std::move(root_); }

 private:
  bool add(Json value) {
    if (++count_ > limits::kJsonValues) {
      fail(DiagnosticKind::Input, {}, concat("the JSON holds more than ", limits::kJsonValues, " values"));
    }
    if (open_.empty()) {
      root_ = std::move(value);
    } else {
      open_.back().items_.push_back(std::move(value));
    }
    return true;
  }

  bool open(Json container) {
    if (open_.size() >= limits::kJsonDepth) {
      fail(DiagnosticKind::Input, {}, concat("the JSON nests more than ", limits::kJsonDepth, " deep"));
    }
    open_.push_back(std::move(container));
    return true;
  }

  bool close() {
    Json done = std::move(open_.back());
    open_.pop_back();
    return add(std::move(done));
  }

  std::vector<Json> open_;
  Json root_;
  size_t count_ = 0;
};

Json::Json(double value) : kind_(Kind::Float), bits_(std::bit_cast<uint64_t>(value)) {}
Json::Json(const Json& other) = default;
Json::Json(Json&& other) noexcept = default;
Json& Json::operator=(const Json& other) = default;
Json& Json::operator=(Json&& other) noexcept = default;
Json::~Json() = default;

Json Json::array() {
  Json json;
  json.kind_ = Kind::Array;
  return json;
}

Json Json::object() {
  Json json;
  json.kind_ = Kind::Object;
  return json;
}

Json Json::parse(std::string_view text) {
  JsonBuilder builder;
  nlohmann::json::sax_parse(text.begin(), text.end(), &builder, nlohmann::json::input_format_t::json, /*strict=*/true,
                            /*ignore_comments=*/true);
  return builder.take();
}

std::string Json::dump(bool indented) const {
  std::string out;
  dumpTo(out, indented ? 0 : -1, indented);
  return out;
}

/// A negative `indent` keeps everything on one line.
void Json::dumpTo(std::string& out, int indent, bool spaced) const {
  switch (kind_) {
    case Kind::Null:
      return append(out, "null");
    case Kind::Bool:
      return append(out, bits_ != 0 ? "true" : "false");
    case Kind::Integer:
      return append(out, static_cast<int64_t>(bits_));
    case Kind::Unsigned:
      return append(out, bits_);
    case Kind::Float:
      return append(out, nlohmann::json(asDouble()).dump());
    case Kind::String:
      return appendQuoted(out, text_);
    case Kind::Array:
    case Kind::Object:
      break;
  }
  if (indent >= 0) {
    const size_t start = out.size();
    dumpTo(out, -1, spaced);
    if (items_.empty() || out.size() - start + static_cast<size_t>(indent) <= kLineWidth) {
      return;
    }
    out.resize(start);
  }
  out += isArray() ? '[' : '{';
  for (size_t i = 0; i < items_.size(); ++i) {
    out += i > 0 ? "," : "";
    if (indent >= 0) {
      out.append("\n").append(static_cast<size_t>(indent) + 2, ' ');
    } else if (i > 0 && spaced) {
      out += ' ';
    }
    if (isObject()) {
      appendQuoted(out, keys_[i]);
      out += spaced ? ": " : ":";
    }
    items_[i].dumpTo(out, indent >= 0 ? indent + 2 : -1, spaced);
  }
  if (indent >= 0) {
    out.append("\n").append(static_cast<size_t>(indent), ' ');
  }
  out += isArray() ? ']' : '}';
}

void Json::expect(Kind kind) const {
  if (kind_ != kind) {
    fail(DiagnosticKind::Input, {}, concat("expected ", describe(kind), ", but found ", describe(kind_)));
  }
}

bool Json::asBool() const {
  expect(Kind::Bool);
  return bits_ != 0;
}

int64_t Json::asInteger() const {
  expect(Kind::Integer);
  return static_cast<int64_t>(bits_);
}

uint64_t Json::asUnsigned() const {
  if (kind_ != Kind::Unsigned && asInteger() < 0) {
    fail(DiagnosticKind::Input, {}, concat("expected an integer that is not negative, but found ", asInteger()));
  }
  return bits_;
}

double Json::asDouble() const {
  if (kind_ == Kind::Integer) {
    return static_cast<double>(asInteger());
  }
  if (kind_ == Kind::Unsigned) {
    return static_cast<double>(bits_);
  }
  expect(Kind::Float);
  return std::bit_cast<double>(bits_);
}

const std::string& Json::asString() const {
  expect(Kind::String);
  return text_;
}

const std::vector<Json>& Json::items() const {
  expect(Kind::Array);
  return items_;
}

const std::vector<std::string>& Json::keys() const {
  expect(Kind::Object);
  return keys_;
}

const std::vector<Json>& Json::values() const {
  expect(Kind::Object);
  return items_;
}

const Json* Json::find(std::string_view key) const {
  const auto found = std::find(keys().begin(), keys_.end(), key);
  return found == keys_.end() ? nullptr : &items_[static_cast<size_t>(found - keys_.begin())];
}

const Json& Json::at(std::string_view key) const {
  const Json* member = find(key);
  if (member == nullptr) {
    fail(DiagnosticKind::Input, {}, concat("\"", key, "\" is missing"));
  }
  return *member;
}

Json& Json::push(Json item) & {
  ensure(isArray(), "only a JSON array has items");
  items_.push_back(std::move(item));
  return *this;
}

Json& Json::set(std::string_view key, Json value) & {
  ensure(isObject(), "only a JSON object has members");
  const auto found = std::find(keys_.begin(), keys_.end(), key);
  if (found == keys_.end()) {
    keys_.emplace_back(key);
    items_.push_back(std::move(value));
  } else {
    items_[static_cast<size_t>(found - keys_.begin())] = std::move(value);
  }
  return *this;
}

}  // namespace tk

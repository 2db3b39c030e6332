// A light JSON value. It keeps the JSON library, which is slow to compile, behind one source file.
#pragma once

#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace tk {

/// Json::object().set("grid", Json::array().push(4)).dump() is {"grid":[4]}. An object keeps its members in order.
class Json {
 public:
  /// Unsigned is only for what Integer cannot hold.
  enum class Kind : uint8_t { Null, Bool, Integer, Unsigned, Float, String, Array, Object };

  Json() = default;
  // NOLINTBEGIN(google-explicit-constructor): values convert so that building a document reads like one.
  template <std::integral Integer>
  Json(Integer value) : bits_(static_cast<uint64_t>(value)) {
    if constexpr (std::same_as<Integer, bool>) {
      kind_ = Kind::Bool;
    } else {
      kind_ = std::unsigned_integral<Integer> && (bits_ >> 63) != 0 ? Kind::Unsigned : Kind::Integer;
    }
  }
  /// JSON has no infinity or NaN: they are dumped as null.
  Json(double value);
  Json(std::string text) : kind_(Kind::String), text_(std::move(text)) {}
  Json(std::string_view text) : kind_(Kind::String), text_(text) {}
  Json(const char* text) : kind_(Kind::String), text_(text) {}
  // NOLINTEND(google-explicit-constructor)
  Json(const Json& other);
  Json(Json&& other) noexcept;
  Json& operator=(const Json& other);
  Json& operator=(Json&& other) noexcept;
  ~Json();

  static Json array();
  static Json object();
  /// Throws an Input error that says where the text stops being JSON.
  static Json parse(std::string_view text);

  /// On one line, or indented with short containers kept on one line. Invalid UTF-8 becomes U+FFFD.
  std::string dump(bool indented = false) const;

  Kind kind() const { return kind_; }
  bool isNull() const { return kind_ == Kind::Null; }
  bool isString() const { return kind_ == Kind::String; }
  bool isArray() const { return kind_ == Kind::Array; }
  bool isObject() const { return kind_ == Kind::Object; }

  // These throw an Input error ("expected a string, but found a number") for another kind.
  bool asBool() const;
  int64_t asInteger() const;
  uint64_t asUnsigned() const;
  double asDouble() const;  ///< Of any number.
  const std::string& asString() const;
  const std::vector<Json>& items() const;        ///< Of an array.
  const std::vector<std::string>& keys() const;  ///< Of an object.
  const std::vector<Json>& values() const;       ///< Of an object, in the order of its keys.
  const Json* find(std::string_view key) const;  ///< Of an object; null when the member is absent.
  const Json& at(std::string_view key) const;    ///< Also throws when the member is absent.

  Json& push(Json item) &;
  Json&& push(Json item) && { return std::move(push(std::move(item))); }
  /// Adds or replaces a member.
  Json& set(std::string_view key, Json value) &;
  Json&& set(std::string_view key, Json value) && { return std::move(set(key, std::move(value))); }

 private:
  friend class JsonBuilder;

  void expect(Kind kind) const;
  void dumpTo(std::string& out, int indent, bool spaced) const;

  Kind kind_ = Kind::Null;
  uint64_t bits_ = 0;
  std::string text_;
  std::vector<std::string> keys_;
  std::vector<Json> items_;
};

}  // namespace tk

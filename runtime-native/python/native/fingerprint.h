// Telling whether a compile would see two Python values as the same.
#pragma once

#include <string>

#include "runtime-native/python/native/bindings.h"

namespace tk::python {

/// Bytes that stand for values. Unlike Python's `==`, they tell 1 from 1.0 and True, and 0.0 from -0.0.
class Fingerprint {
 public:
  /// Any other object than a number, a string or a container is named by the address of the first one equal to it,
  /// which the dict `constants` keeps alive.
  explicit Fingerprint(nb::handle constants) : constants_(constants) { bytes.reserve(kUsualSize); }

  void add(nb::handle value, int depth = 0);
  /// By identity or equality alone, whatever its type.
  void addObject(nb::handle value);
  template <typename Word>
  void addWord(char tag, Word word) {
    bytes += tag;
    if constexpr (sizeof(word) == 1) {
      bytes += static_cast<char>(word);
    } else {
      bytes.append(reinterpret_cast<const char*>(&word), sizeof(word));
    }
  }

  std::string bytes;
  bool canChange = false;  ///< A value held a list, a dict or a set.

 private:
  static constexpr size_t kUsualSize = 256;

  bool addItems(nb::handle value, int depth);

  nb::handle constants_;
};

/// The class tl.constexpr, once the launcher is connected.
nb::handle& constexprClass();

/// Whether each of a list of compiler.reader.Read would give the same again.
bool readsHold(nb::handle reads, nb::handle constants);

}  // namespace tk::python

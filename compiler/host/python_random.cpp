// The generator of Python's `random` module: the 32-bit Mersenne Twister, seeded by an array of words.
#include <algorithm>
#include <array>
#include <random>

#include "compiler/host/session.h"

namespace tk::host {
namespace {

using py::Value;

/// A seed sequence that gives the state which Matsumoto and Nishimura define for a key.
struct KeySequence {
  using result_type = uint32_t;  // NOLINT(readability-identifier-naming)

  template <typename Iterator>
  void generate(Iterator state, Iterator end) const {
    const auto size = static_cast<uint32_t>(end - state);
    const auto folded = [&](uint32_t i) { return static_cast<uint32_t>(state[i - 1] ^ (state[i - 1] >> 30)); };
    state[0] = 19650218;
    for (uint32_t i = 1; i < size; ++i) {
      state[i] = (1812433253 * folded(i)) + i;
    }
    // One pass mixes the key in, and a second spreads it. Each goes round the words from 1 on.
    for (uint32_t step = 0; step < (2 * size) - 1; ++step) {
      const uint32_t i = 1 + (step % (size - 1));
      const auto j = static_cast<uint32_t>(step % key.size());
      state[i] =
          step < size ? (state[i] ^ (folded(i) * 1664525)) + key[j] + j : (state[i] ^ (folded(i) * 1566083941)) - i;
      state[0] = i == size - 1 ? state[i] : state[0];
    }
    state[0] = 0x80000000;
  }

  std::vector<uint32_t> key;
};

/// Each call gives the next word.
class Twister final : public py::Object {
 public:
  explicit Twister(KeySequence& seed) : engine_(seed) {}

  Value call(py::Evaluator& /*ev*/, const py::Arguments& /*arguments*/) override { return Value::integer(engine_()); }

 private:
  std::mt19937 engine_;
};

Value makeTwister(py::Call& call) {
  call.ev.spend(std::mt19937::state_size);
  KeySequence seed;
  py::Integer rest = call[0].asInteger();
  do {
    seed.key.push_back(static_cast<uint32_t>(rest));
    rest >>= 32;
  } while (rest > 0);
  return call.ev.make<Twister>(seed);
}

constexpr auto kPrimitives = std::to_array<py::Builtin>({{"twister", "seed", makeTwister}});

}  // namespace

py::BuiltinTable randomPrimitives() { return kPrimitives; }

}  // namespace tk::host

// The host's part in running a repro: filling buffers, carrying out writes and computing what checks compare.
//
//   Replay replay(repro, device);
//   while (const Step* step = replay.next()) {
//     if (auto* launch = std::get_if<Launch>(step)) { ... loaded->launch(launch->grid, replay.bind(parameters)); }
//     if (auto* check = std::get_if<Check>(step)) { ... replay.evaluate(check->actual), replay.evaluate(...) }
//   }
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "compiler/repro/repro.h"

namespace tk {
class Device;
}

namespace tk::repro {

class RecipeEvaluator;

class Replay {
 public:
  /// Allocates and fills the buffers. The repro must be valid, and both must outlive this.
  Replay(const Repro& repro, Device& device);
  ~Replay();

  /// The next launch or check, or null at the end. Writes on the way are carried out. The caller has finished with the
  /// step before.
  const Step* next();

  /// One value for each flattened parameter, which is a Scalar or a Tensor.
  std::vector<Bits> bind(const std::vector<Argument>& parameters) const;
  uint64_t address(uint32_t buffer) const { return addresses_[buffer]; }
  /// A recipe of the current step, or after the end, of an observation.
  Array evaluate(RecipeId recipe);
  /// What the view holds now, densely packed.
  Array read(const View& view);

 private:
  void write(const Write& step);
  void relocate(uint32_t buffer, const std::vector<Relocation>& relocations);

  const Repro& repro_;
  Device& device_;
  std::unique_ptr<RecipeEvaluator> evaluator_;
  std::vector<uint64_t> addresses_;
  std::vector<std::vector<RecipeId>> reads_;    ///< By step: the buffers to read just before it.
  std::vector<std::vector<RecipeId>> expired_;  ///< By step: the recipes that neither it nor a later one needs.
  uint32_t position_ = 0;
};

}  // namespace tk::repro

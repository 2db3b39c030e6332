#include "tests/differential/trial.h"

#include <cstring>

#include "compiler/ir/arithmetic.h"
#include "compiler/repro/replay.h"
#include "compiler/service/selection.h"
#include "compiler/support/text.h"

namespace tk::differential {
namespace {

using Memory = std::vector<repro::Bytes>;

Memory run(const repro::Repro& repro, Device& device, LoadedKernel& kernel, const Specialization& specialization) {
  repro::Replay replay(repro, device);
  const auto& launch = std::get<repro::Launch>(*replay.next());
  kernel.launch(launch.grid, replay.bind(specialization.parameters));
  Memory memory;
  for (uint32_t i = 0; i < repro.buffers.size(); ++i) {
    device.read(replay.address(i), memory.emplace_back(repro.buffers[i].bytes));
  }
  return memory;
}

Bits element(const repro::Bytes& bytes, size_t index, DType type) {
  Bits bits = 0;
  std::memcpy(&bits, bytes.data() + (index * byteWidth(type)), byteWidth(type));
  return bits;
}

std::string spell(Bits bits, DType type) {
  return isFloat(type) ? std::to_string(toDouble(bits, type)) : concat(integerValue(bits, type));
}

// The sign of a zero depends on the order of a sum, so that alone may differ.
std::string firstDifference(const repro::Repro& repro, const Memory& actual, const Memory& expected) {
  for (size_t buffer = 0; buffer < actual.size(); ++buffer) {
    const DType type = repro.recipes[*repro.buffers[buffer].data].dtype;
    const size_t count = actual[buffer] == expected[buffer] ? 0 : actual[buffer].size() / byteWidth(type);
    for (size_t i = 0; i < count; ++i) {
      const Bits got = element(actual[buffer], i, type);
      const Bits wanted = element(expected[buffer], i, type);
      if (got != wanted && (!isFloat(type) || toDouble(got, type) != toDouble(wanted, type))) {
        return concat("element ", i, " of ", repro.buffers[buffer].name, " is ", spell(got, type),
                      ", and the interpreter gives ", spell(wanted, type), '\n');
      }
    }
  }
  return "";
}

}  // namespace

Trial runTrial(const repro::Repro& repro, Device& device, const Campaign& campaign, uint64_t seed) {
  Sources sources;
  std::string_view stage = "in the frontend or the interpreter: ";
  try {
    const auto& launch = std::get<repro::Launch>(repro.steps[0]);
    KernelBuilder builder(repro, device.target(), sources);
    Specialization specialization = builder.specialize(launch);
    tile::Function function = builder.build(launch);
    specialization.options.facts = factsOf(launch, specialization, function);
    const std::unique_ptr<Device> interpreter = makeInterpreter(device.target());
    const Memory expected =
        run(repro, *interpreter, *interpreter->load(function, specialization.options, sources), specialization);

    stage = "";
    specialization.options.facts.isSample = campaign.isForeign;
    std::unique_ptr<LoadedKernel> kernel = device.load(std::move(function), specialization.options, sources);
    if (campaign.fault) {
      kernel = plantFault(*kernel, *campaign.fault, seed);
      if (kernel == nullptr) {
        return {Trial::Outcome::Skipped};
      }
    }
    std::string difference = firstDifference(repro, run(repro, device, *kernel, specialization), expected);
    return {difference.empty() ? Trial::Outcome::Matches : Trial::Outcome::Differs, std::move(difference)};
  } catch (const Error& error) {
    const auto mentions = [&](std::string_view words) {
      return error.diagnostic.message.find(words) != std::string::npos;
    };
    const bool tooLarge = stage.empty() && error.diagnostic.kind == DiagnosticKind::Limit &&
                          (mentions("bytes of shared memory") || mentions("registers here; on AMD"));
    return {tooLarge ? Trial::Outcome::Skipped : Trial::Outcome::Fails,
            concat(stage, render(error.diagnostic, sources))};
  }
}

}  // namespace tk::differential

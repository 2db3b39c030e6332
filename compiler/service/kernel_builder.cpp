#include <utility>

#include "compiler/execute/variants.h"
#include "compiler/host/specialize.h"
#include "compiler/service/selection.h"
#include "compiler/support/text.h"

namespace tk {

namespace {

// Equal only for pointers that are known to be.
Bits standInAddress(const repro::Argument& pointer, size_t position) {
  const repro::View& view = pointer.view;
  return pointer.kind == repro::Argument::Kind::Tensor && !pointer.isAddress
             ? ((Bits{view.buffer} + 1) << 40) + (view.window.offset * byteWidth(view.dtype))
             : Bits{position} << 20;
}

}  // namespace

LaunchFacts factsOf(const repro::Launch& launch, const Specialization& specialization, const tile::Function& function,
                    bool noOverlap) {
  std::vector<Reach> reaches;
  std::vector<Bits> arguments;
  bool isKnown = true;
  for (const repro::Argument& parameter : specialization.parameters) {
    const DType type = function.type(function[function.body].arguments.at(arguments.size())).element;
    const bool isUnknown = parameter.kind == repro::Argument::Kind::Unknown || parameter.isAddress;
    if (parameter.kind == repro::Argument::Kind::Tensor && !parameter.isAddress) {
      reaches.push_back({parameter.view.buffer, uint64_t{parameter.view.buffer} + 1});
    } else if (type == DType::Ptr) {
      reaches.push_back(noOverlap ? Reach() : Reach::anywhere());
    }
    isKnown = isKnown && !(isUnknown && isInteger(type));
    arguments.push_back(type == DType::Ptr ? standInAddress(parameter, arguments.size()) : parameter.bits);
  }
  LaunchFacts facts = {OverlapFinder(function).find(reaches)};
  if (isKnown) {
    return LaunchValues(facts.overlaps, launch.grid, arguments).facts();
  }
  return facts;
}

struct KernelBuilder::State {
  host::SourceSet files;
  const Target& target;
  bool strict;
  bool keepsAsserts = false;
};

KernelBuilder::KernelBuilder(const repro::Repro& repro, const Target& target, Sources& sources, bool strict)
    : state_(new State{{sources, repro}, target, strict}) {}

KernelBuilder::~KernelBuilder() = default;

void KernelBuilder::keepAsserts() { state_->keepsAsserts = true; }

Specialization KernelBuilder::specialize(const repro::Launch& launch) {
  host::Specialized specialized = host::specialize(state_->files, launch);
  CompileOptions options;
  options.numWarps = specialized.request.numWarps;
  options.numCtas = host::integerOption(launch, "num_ctas", options.numCtas);
  options.numStages = host::integerOption(launch, "num_stages", options.numStages);
  options.maxRegisters = host::integerOption(launch, "maxnreg", options.maxRegisters);
  options.wavesPerUnit = host::integerOption(launch, "waves_per_eu", 0);
  options.matrixHints.side = host::integerOption(launch, "matrix_instr_nonkdim", 0);
  options.matrixHints.pack = host::integerOption(launch, "kpack", 0);
  options.fuseMultiplyAdd = host::integerOption(launch, "enable_fp_fusion", 1) != 0;
  options.flushDenormals = host::integerOption(launch, "enable_reflect_ftz", 1) != 0;
  options.attributes = {.cooperative = host::integerOption(launch, "launch_cooperative_grid", 0) != 0,
                        .dependent = host::integerOption(launch, "launch_pdl", 0) != 0};
  options.bindingHints = host::integerOption(launch, "binding_hints", 0) != 0 || options.attributes.cooperative;
  options.schedule = host::textOption(launch, "schedule");
  return {concat(specialized.key, ";", options.schedule, ";", options.numStages, ";", options.maxRegisters, ";",
                 options.fuseMultiplyAdd, options.flushDenormals, ";", options.wavesPerUnit, ";",
                 options.matrixHints.side, ";", options.matrixHints.pack, ";", options.bindingHints,
                 options.attributes.cooperative, options.attributes.dependent),
          options, std::move(specialized.parameters)};
}

tile::Function KernelBuilder::build(const repro::Launch& launch, std::vector<Diagnostic>* remarks,
                                    std::vector<frontend::Variable>* variables) {
  host::Specialized specialized = host::specialize(state_->files, launch);
  specialized.request.strict = state_->strict;
  if (state_->keepsAsserts && !std::exchange(specialized.request.debug, true)) {
    specialized.request.checksOverflow = false;  // The checker has its own rule, which lets a hash wrap.
  }
  specialized.request.notesStops = notesStops;
  specialized.request.noteVariables = variables != nullptr;
  specialized.request.variablesBeforeError = variables;
  frontend::Translation translation = frontend::translate(state_->files.sources, specialized.request, state_->target);
  ensure(translation.function.parameters.size() == specialized.parameters.size(),
         "a launch has a value for each parameter");
  if (remarks != nullptr) {
    remarks->insert(remarks->end(), translation.remarks.begin(), translation.remarks.end());
  }
  if (variables != nullptr) {
    *variables = std::move(translation.variables);
  }
  return std::move(translation.function);
}

}  // namespace tk

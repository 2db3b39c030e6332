#include <algorithm>

#include "runtime-native/python/native/kernel.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/vector.h>

#include "compiler/host/specialize.h"
#include "compiler/ir/editing.h"
#include "compiler/ir/tile_print.h"
#include "compiler/service/speed/presentation.h"
#include "compiler/targets/features.h"
#include "runtime-native/cuda/ptxas.h"
#include "runtime-native/hip/codegen_library.h"
#include "runtime-native/native_platform.h"
#include "runtime-native/python/native/session.h"

namespace tk::python {
namespace {

using frontend::Argument;

CompileOptions readOptions(nb::handle chosen) {
  const auto count = [&](const char* name) { return nb::cast<int32_t>(chosen.attr(name)); };
  CompileOptions options;
  options.mayChangeGrid = true;
  options.numWarps = count("num_warps");
  options.numCtas = count("num_ctas");
  options.numStages = count("num_stages");
  options.maxRegisters = count("maxnreg");
  options.wavesPerUnit = count("waves_per_eu");
  options.matrixHints = {count("matrix_instr_nonkdim"), count("kpack")};
  options.fuseMultiplyAdd = static_cast<bool>(nb::bool_(chosen.attr("enable_fp_fusion")));
  options.flushDenormals = static_cast<bool>(nb::bool_(chosen.attr("enable_reflect_ftz")));
  options.bindingHints = static_cast<bool>(nb::bool_(chosen.attr("binding_hints")));
  options.schedule = nb::str(chosen.attr("schedule")).c_str();
  return options;
}

/// `text` is one entry of `--sig`.
Argument typedArgument(const std::string& text, bool divisibleBy16, bool equalsOne, bool padsWithNan,
                       bool roundsToTf32) {
  std::vector<Argument> parsed = frontend::parseSignature(text);
  if (parsed.size() != 1) {
    fail(DiagnosticKind::Input, {}, "'" + text + "' is not one type");
  }
  parsed[0].divisibleBy16 |= divisibleBy16;
  parsed[0].equalsOne |= equalsOne;
  parsed[0].padsWithNan |= padsWithNan;
  parsed[0].roundsToTf32 |= roundsToTf32;
  return parsed[0];
}

Assembled assemble(const std::string& ptx, const Target& target, const KernelOrigin& origin) {
  const Ptxas& ptxas = Ptxas::require(target);
  Assembled assembled = ptxas.assemble(ptx, target);
  if (assembled.cubin.empty()) {
    failRejectedPtx(ptxas.name(), assembled.log, origin.inlineAssembly, origin.loc);
  }
  return assembled;
}

std::string makeBinary(const std::string& stage, const std::string& assembly, const Target& target,
                       const KernelOrigin& origin) {
  if (stage == "cubin") {
    return assemble(assembly, target, origin).cubin;
  }
  const CodegenLibrary& library = CodegenLibrary::get(target);
  const std::string chip(target.name);
  const std::string code = requireCode(library.compile(chip, assembly), origin.inlineAssembly, origin.loc);
  return stage == "amdgcn" ? code : requireCode(library.link(chip, code), origin.inlineAssembly, origin.loc);
}

nb::list describeRemarks(const std::vector<Diagnostic>& remarks, const Sources& sources) {
  nb::list described;
  for (const Diagnostic& remark : remarks) {
    described.append(describeDiagnostic(remark, sources));
  }
  return described;
}

bool isSameCode(const CompiledKernel& a, const CompiledKernel& b) {
  const auto parts = [](const CompiledKernel& kernel) {
    const LaunchRecord& launch = kernel.launch;
    return std::tie(kernel.assembly, launch.threads, launch.sharedBytes, launch.plan);
  };
  return parts(a) == parts(b) &&
         std::ranges::equal(a.remarks, b.remarks, {}, &Diagnostic::message, &Diagnostic::message);
}

}  // namespace

std::vector<frontend::NamedArgument> readArguments(const nb::list& typedArguments) {
  std::vector<frontend::NamedArgument> arguments;
  for (const nb::handle pair : typedArguments) {
    arguments.push_back({nb::cast<std::string>(pair[0]), nb::cast<Argument>(pair[1])});
  }
  return arguments;
}

Kernel::Kernel(Session& session, nb::handle jitFunction, const std::string& name, const nb::list& typedArguments,
               nb::handle chosen, nb::object runPrograms)
    : target(session.target),
      options(readOptions(chosen)),
      arguments(readArguments(typedArguments)),
      runPrograms_(std::move(runPrograms)) {
  const auto flag = [&](const char* option) { return static_cast<bool>(nb::bool_(chosen.attr(option))); };
  options.attributes = {.cooperative = flag("launch_cooperative_grid"), .dependent = flag("launch_pdl")};
  isForAnotherGpu_ = flag("arch");
  frontend::KernelRequest request = {.name = name, .arguments = arguments, .numWarps = options.numWarps};
  request.numCtas = options.numCtas;
  request.debug = flag("debug");
  request.strict = flag("strict");
  request.checksOverflow = flag("sanitize_overflow");
  request.dotPrecision = nb::str(chosen.attr("default_dot_input_precision")).c_str();
  if (runsAsPython()) {
    request_ = request;
    request.skipsBody = true;
  }
  request.onAssert = [&] { session.ask("note_assert"); };
  try {
    frontend::Translation translation = frontend::translate(session.ev, session.toFunction(jitFunction), request);
    function = std::move(translation.function);
    for (Diagnostic& remark : translation.remarks) {
      if (session.printed.contains(remark.message)) {
        nb::print(toString(remark.message));
      } else {
        remarks.push_back(std::move(remark));
      }
    }
  } catch (const Error& error) {
    session.raiseInPython("translate", error);
  }
  sources = session.sources;
  overlaps = OverlapFinder(function);
}

Kernel::~Kernel() = default;

std::pair<LaunchConditions, Code*> Kernel::compileFor(LaunchFacts facts, bool isStandalone) {
  CompileOptions chosen = options;
  chosen.mayChangeGrid = !isStandalone;
  chosen.useTensorMaps = !isStandalone || tile::isExplicit(function);  // Gluon's TMA has no other way.
  chosen.facts = std::move(facts);
  const Target* usable = usable_;
  CompiledKernel made = unlocked("compile", sources, [&] { return compile(function, *usable, chosen, sources); });
  LaunchConditions conditions = made.launch.conditions;
  // Facts often change nothing, and then nothing is assembled or loaded again.
  const auto same = std::ranges::find_if(codes_, [&](const Code& code) { return isSameCode(code.compiled, made); });
  Code& code = same != codes_.end() ? *same : codes_.emplace_back(codes_.size(), std::move(chosen), std::move(made));
  return {std::move(conditions), &code};
}

Code& Kernel::choose(const LaunchValues& launch) {
  current_ = variants_.choose(launch, [&](LaunchFacts facts) { return compileFor(std::move(facts)); });
  return *current_;
}

Code* Kernel::standalone(bool mayOverlap) {
  const std::vector reaches(overlaps.pointerCount(), mayOverlap ? Reach::anywhere() : Reach());
  return compileFor({overlaps.find(reaches)}, true).second;
}

Code& Kernel::current() {
  if (current_ != nullptr) {
    return *current_;
  }
  if (const LaunchFacts facts = lastFacts_; facts.grid[0] > 0) {
    return choose(LaunchValues(facts));
  }
  // It may be handed to a launcher that we do not know.
  Code* general = standalone(true);
  // Another thread may have launched meanwhile.
  current_ = current_ != nullptr ? current_ : general;
  return *current_;
}

std::string Kernel::stage(const std::string& name) {
  if (name == "ir") {
    return tile::print(function);
  }
  if (name == "layouts") {
    CompileOptions printing = current().options;
    printing.printLayouts = true;
    const Target* usable = usable_;
    return unlocked("compile", sources, [&] { return compile(function, *usable, printing, sources).layouts; });
  }
  const CompiledKernel& kernel = current().compiled;
  if (name == "thread" || name == "assembly") {
    return name == "thread" ? thread::print(kernel.program) : kernel.assembly;
  }
  return unlocked("load", sources, [&] { return makeBinary(name, kernel.assembly, target, originOf(function)); });
}

void Kernel::heedSelfTest(const OpenDevice& device) {
  if ((device.target.withheld & ~usable_->withheld) != 0 && target.name == device.target.name) {
    usable_ = &lesserTargets_.emplace_back(without(*usable_, device.target.withheld));
    variants_ = {};
    current_ = nullptr;
  }
}

const GpuKernel& Kernel::load(const LaunchValues& launch, const OpenDevice& device, size_t ordinal) {
  heedSelfTest(device);
  return load(choose(launch), device, ordinal);
}

const GpuKernel& Kernel::load(Code& code, const OpenDevice& device, size_t ordinal) {
  if (code.onGpu(ordinal) == nullptr) {
    if (target.backend != device.target.backend) {
      raiseError(PyExc_ValueError, device.name + " cannot run code for " + std::string(target.name));
    }
    std::unique_ptr<GpuKernel> loaded = unlocked(
        "load", sources, [&] { return device.gpu->loadCompiled(code.compiled, target, originOf(function), sources); });
    code.onGpus.resize(std::max(code.onGpus.size(), ordinal + 1));
    // Another thread may have been quicker.
    code.onGpus[ordinal] = code.onGpus[ordinal] != nullptr ? code.onGpus[ordinal] : loaded.release();
  }
  return *code.onGpu(ordinal);
}

KernelResources Kernel::resources(const OpenDevice& device, size_t ordinal) {
  if (device.gpu != nullptr) {
    heedSelfTest(device);
    return load(current(), device, ordinal).resources();
  }
  // The interpreter also runs kernels that have no code for the target, and Inductor asks about every kernel.
  const KernelResources most = {.registers = target.registersPerThread};
  if (runsAsPython()) {
    return most;
  }
  try {
    Code& code = current();
    if (!code.assembled) {
      code.assembled = unlocked("load", sources, [&] {
        return speed::resourcesOf(function, target, code.options, code.compiled, NativePlatform());
      });
    }
    return *code.assembled;
  } catch (const nb::python_error& error) {
    if (device.name != "cpu" || !error.matches(PyExc_Exception)) {
      throw;
    }
    return most;
  }
}

void Kernel::prepare(const LaunchValues& launch, const OpenDevice& device, size_t ordinal) {
  prepared_ = launch.facts();
  // Code for another architecture may be wanted only for reading.
  if (isForAnotherGpu_) {
    current_ = nullptr;
    lastFacts_ = launch.facts();
  } else if (device.gpu != nullptr) {
    load(launch, device, ordinal);
  } else {
    runnersFor(device.name, launch);
  }
}

std::string Kernel::speedReport(std::optional<double> tensorBytes) const {
  constexpr uint64_t kUnknownBytes = uint64_t{1} << 30;
  if (runsAsPython()) {
    raiseError(PyExc_ValueError, function.name + " runs as Python here, so it has no code to report on");
  }
  speed::Request request = {function, target, options, tensorBytes};
  request.options.facts = prepared_;
  request.makeInputs = [&](Device& device) {
    return speed::zeroInputs(device, function, request.options.facts.arguments, kUnknownBytes);
  };
  return unlocked("compile", sources, [&] {
    const speed::Report report = makeReport(request, sources, NativePlatform());
    return toJson(report, sources).set("text", render(report, sources)).dump();
  });
}

void bindKernel(nb::module_& module) {
  nb::class_<Argument>(module, "Argument")
      .def_static("typed", typedArgument)
      .def_static("constant",
                  [](uint32_t index) { return Argument{.kind = Argument::Kind::Constant, .hostObject = index}; })
      .def_static(
          "tuple",
          [](std::vector<Argument> items, std::optional<uint32_t> type) {
            return Argument{.kind = Argument::Kind::Tuple, .items = std::move(items), .hostObject = type};
          },
          nb::arg(), nb::arg().none());
  nb::class_<Kernel>(module, "Kernel")
      .def(nb::init<Session&, nb::handle, const std::string&, const nb::list&, nb::handle, nb::object>(), nb::arg(),
           nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg("run_programs") = nb::none())
      .def("compile", [](Kernel& self) { return self.current().number; })
      .def("speed_report", &Kernel::speedReport, nb::arg().none())
      .def("expect", &Kernel::expect)
      .def("describe_standalone", &Kernel::describeStandalone)
      .def("stage",
           [](Kernel& self, const std::string& name) {
             const std::string made = self.stage(name);
             return nb::bytes(made.data(), made.size());
           })
      .def("load",
           [](Kernel& self, const OpenDevice& device, size_t ordinal) {
             const KernelResources resources = self.resources(device, ordinal);
             return nb::make_tuple(resources.registers, resources.spillBytes / 4);
           })
      .def_prop_ro("entry", [](const Kernel& self) { return self.target.backend->entryName(self.function.name); })
      .def_prop_ro("schedule", [](Kernel& self) { return self.current().compiled.launch.schedule.print(); })
      .def_prop_ro("weighed_schedules",
                   [](Kernel& self) {
                     nb::list texts;
                     for (const Insight::Weighed& one : self.current().compiled.insight.weighed) {
                       texts.append(one.schedule.print().c_str());
                     }
                     return texts;
                   })
      .def_prop_ro("threads", [](Kernel& self) { return self.current().compiled.launch.threads; })
      .def_prop_ro("shared_bytes", [](Kernel& self) { return self.current().compiled.launch.sharedBytes; })
      .def_prop_ro("remarks", [](const Kernel& self) { return describeRemarks(self.remarks, self.sources); })
      .def_prop_ro("backend_remarks",
                   [](Kernel& self) { return describeRemarks(self.current().compiled.remarks, self.sources); });
  module.def("launch_option_names", host::launchOptionNames);
}

}  // namespace tk::python

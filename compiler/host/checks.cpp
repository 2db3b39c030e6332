// Turning the script's own comparisons into the checks of a repro.
#include <algorithm>
#include <array>

#include "compiler/frontend/python/unknowns.h"
#include "compiler/host/intent.h"
#include "compiler/host/session.h"
#include "compiler/support/text.h"

namespace tk::host {
namespace {

using py::Call;
using py::Value;

/// Enough for a matrix product of 2048 cubed, which takes a few seconds.
constexpr int64_t kMaxCheckWork = int64_t{1} << 34;

/// The buffer that the simpler side reads last, which is what people would call the result.
std::string labelOf(py::Evaluator& ev, RecipeId actual, RecipeId expected) {
  const repro::Repro& repro = Session::of(ev).script.repro;
  const Memory& memory = Session::memory(ev);
  const int left = memory.heightOf(actual);
  const int right = memory.heightOf(expected);
  const bool swapped = !memory.readsBuffer(actual) || (memory.readsBuffer(expected) && right + 1 < left && right <= 2);
  const std::optional<RecipeId> read = memory.lastRead(swapped ? expected : actual);
  return read ? repro.buffers[repro.recipes[*read].buffer].name : "";
}

/// Records the check, or why there is none. Gives whether it was recorded.
bool record(py::Evaluator& ev, Data actual, Data expected, repro::Check check) {
  Session& session = Session::of(ev);
  if (session.exited) {
    return false;
  }
  if (std::ranges::any_of(ev.attempts, [](const ast::Stmt* around) { return toleratesFailure(*around); })) {
    session.unchecked(ev.loc, "the script allows the comparison to fail");
    return false;
  }
  if (!actual.known() || !expected.known()) {
    const Value unknown = actual.known() ? expected.unknown : actual.unknown;
    session.unchecked(ev.loc, session.explain(unknown.as<py::Unknown>()->cause, ev.loc));
    return false;
  }
  if (!session.firstGuess.empty() || session.isTiming) {
    session.unchecked(ev.loc, session.isTiming ? "benchmarks are skipped" : session.firstGuess);
    return false;
  }
  const std::optional<int64_t> work =
      Session::memory(ev).planWork({actual.recipe, expected.recipe}, std::min(kMaxCheckWork, session.checkWorkLeft));
  if (!work) {
    session.unchecked(ev.loc, "computing the expected result on the CPU would take too long");
    return false;
  }
  session.checkWorkLeft -= *work;
  check.label = check.label.empty() ? labelOf(ev, actual.recipe, expected.recipe) : check.label;
  check.actual = actual.recipe;
  check.expected = expected.recipe;
  check.place = session.files->placeOf(ev.loc);
  session.script.repro.steps.emplace_back(std::move(check));
  return true;
}

Data dataOf(py::Evaluator& ev, Value value) {
  return value.isUnknown() ? Data{0, value} : Session::memory(ev).readShaped(toTensor(ev, value));
}

/// Of two tensors of one shape. None when no kernel had a part in either; else an Unknown, for the outcome.
Value compareTensors(Call& call) {
  py::Evaluator& ev = call.ev;
  Session& session = Session::of(ev);
  const Memory& memory = Session::memory(ev);
  const Value unknown = py::findUnknown(ev.tuple(call.arguments.positional));
  const Data actual = unknown.present() ? Data{0, unknown} : dataOf(ev, call[0]);
  const Data expected = unknown.present() ? actual : dataOf(ev, call[1]);
  if (actual.known() && expected.known() && !memory.readsBuffer(actual.recipe) &&
      !memory.readsBuffer(expected.recipe)) {
    return Value::none();
  }
  repro::Check check;
  if (!unknown.present()) {
    check.rtol = py::toReal(ev, call[2], "rtol");
    check.atol = py::toReal(ev, call[3], "atol");
    check.equalNan = py::toBool(ev, call[4]);
  }
  if (!(check.rtol >= 0 && check.atol >= 0)) {
    ev.raise("ValueError", "a tolerance cannot be negative");
  }
  const Value outcome = unknownNumber(ev, std::string(kOutcomeIsNotKnown));
  if (record(ev, actual, expected, std::move(check))) {
    session.outcomes[outcome.object()->serial] = session.script.repro.steps.size() - 1;
  }
  return outcome;
}

constexpr auto kPrimitives = std::to_array<py::Builtin>({
    {"compare", "?actual, expected, rtol, atol, equal_nan", compareTensors},
});

}  // namespace

void checkCondition(py::Evaluator& ev, Data condition, bool expected) {
  repro::Check check;
  check.label = "the asserted condition";
  record(ev, condition, Session::memory(ev).fill(DType::I1, {}, expected ? 1 : 0), std::move(check));
}

void withdrawMisusedChecks(Session& session) {
  repro::Repro& repro = session.script.repro;
  std::vector<bool> isMisused(repro.steps.size());
  for (const Session::Misuse& misuse : session.misuses) {
    isMisused[misuse.step] = true;
    session.unchecked(misuse.loc, "the comparison is not simply expected to hold");
  }
  std::vector<repro::Step> kept;
  std::vector<uint32_t> numbers;
  for (size_t step = 0; step < isMisused.size(); ++step) {
    numbers.push_back(static_cast<uint32_t>(kept.size()));
    if (!isMisused[step]) {
      kept.push_back(std::move(repro.steps[step]));
    }
  }
  numbers.push_back(static_cast<uint32_t>(kept.size()));
  repro.steps = std::move(kept);
  for (repro::Recipe& recipe : repro.recipes) {
    recipe.step = numbers[recipe.step];
  }
  for (FoundLaunch& launch : session.script.launches) {
    launch.step = launch.step ? std::optional(numbers[*launch.step]) : std::nullopt;
  }
}

py::BuiltinTable checkPrimitives() { return kPrimitives; }

}  // namespace tk::host

// Passes over the steps: fewer of them, smaller grids, smaller numbers.
#include <algorithm>

#include "compiler/repro/reduce/search.h"

namespace tk::repro {
namespace {

/// Applies `edit` to the launch at `step`.
Change onLaunch(size_t step, std::function<void(Launch&)> edit) {
  return [step, apply = std::move(edit)](Draft& draft) {
    auto& launch = std::get<Launch>(draft.repro.steps[step]);
    apply(launch);
    launch.config.clear();
  };
}

/// Never 0, which would leave a kernel nothing to do.
std::vector<int64_t> smallerThan(int64_t value) {
  std::vector<int64_t> values = {value / 16, value / 2};
  std::erase_if(values, [](int64_t smaller) { return smaller == 0; });
  return values;
}

void listShrinkings(const Launch& launch, size_t step, Changes& changes) {
  for (size_t axis = 0; axis < launch.grid.size(); ++axis) {
    for (const uint32_t count : {1U, launch.grid[axis] / 2, launch.grid[axis] - 1}) {
      // One by one only for the last few.
      if (count > 0 && count < launch.grid[axis] && (count <= launch.grid[axis] / 2 || count < 8)) {
        changes.push_back(onLaunch(step, [=](Launch& changed) { changed.grid[axis] = count; }));
      }
    }
  }
  changes.push_back(onLaunch(step, [](Launch& changed) { changed.options.clear(); }));
  for (ptrdiff_t i = 0; i < std::ssize(launch.options); ++i) {
    changes.push_back(onLaunch(step, [i](Launch& changed) { changed.options.erase(changed.options.begin() + i); }));
  }
  for (size_t i = 0; i < launch.arguments.size(); ++i) {
    const Argument& argument = launch.arguments[i];
    const bool isInteger = argument.kind == Argument::Kind::Int && argument.dtype == DType::I64;
    for (const int64_t value : smallerThan(isInteger ? static_cast<int64_t>(argument.bits) : 0)) {
      changes.push_back(onLaunch(step, [=](Launch& changed) { changed.arguments[i].bits = static_cast<Bits>(value); }));
    }
  }
}

}  // namespace

void eraseSteps(Repro& repro, uint32_t begin, uint32_t end) {
  repro.steps.erase(repro.steps.begin() + begin, repro.steps.begin() + end);
  if (launchesOf(repro).empty()) {
    fail(DiagnosticKind::Input, {}, "no launch is left");
  }
  const auto last = static_cast<uint32_t>(repro.steps.size() - 1);
  for (Recipe& recipe : repro.recipes) {
    recipe.step = std::min(last, recipe.step >= end ? recipe.step - (end - begin) : std::min(recipe.step, begin));
  }
}

void dropSteps(Search& search) {
  const auto count = [&] { return static_cast<uint32_t>(search.best().repro.steps.size()); };
  for (uint32_t size = (count() + 1) / 2; size > 0; size /= 2) {
    for (uint32_t end = count(); end > 0; end = std::min(end - std::min(end, size), count())) {
      search.attempt("removed steps", [&](Draft& draft) { eraseSteps(draft.repro, end - std::min(end, size), end); });
    }
  }
}

void shrinkLaunches(Search& search) {
  search.attemptEach("made a launch smaller", [](const Draft& draft) {
    Changes changes;
    for (size_t step = 0; step < draft.repro.steps.size(); ++step) {
      if (const auto* launch = std::get_if<Launch>(&draft.repro.steps[step])) {
        listShrinkings(*launch, step, changes);
      }
    }
    return changes;
  });
}

}  // namespace tk::repro

// Where paths meet, after a branch or at the top of a loop, a variable has several values. Their *form* is a Python
// value of the same structure, with a typed slot wherever they differ; IR values then flow through the slots.
//
//   (x: i32, "a", 1) and (y: fp32[64], "a", 2) have the form (slot fp32[64], "a", slot i32)
#pragma once

#include <string_view>
#include <vector>

#include "compiler/frontend/kernel/emitter.h"

namespace tk::frontend {

/// `value` with a slot for each of its tiles.
py::Value formOf(Emitter& em, py::Value value);

/// The narrowest form that covers both, each of which is a value or a form. An Absent stands for a path on which the
/// value does not matter. Gives `first` itself if it covers `second`, and an Unknown that speaks of `what` if none
/// does.
py::Value unify(Emitter& em, py::Value first, py::Value second, std::string_view what);

/// Appends the types of the form's slots.
void slotTypes(py::Value form, std::vector<Type>& types);
/// Appends what `value` puts in each slot, converting it as needed. An Absent puts zeros.
void fillSlots(Emitter& em, py::Value form, py::Value value, ValueIds& filled);
/// The form with `values[next]` and those after it in its slots, which are named after `variable`.
py::Value fromSlots(Emitter& em, py::Value form, const ValueIds& values, size_t& next, std::string_view variable);

/// One thing that the two regions of an If both give a value.
struct Outcome {
  std::string_view variable;  ///< Empty when it is not a variable.
  py::Value values[2];
};

/// Emits the If around two finished regions, and gives the merged value of each outcome.
py::Values finishIf(Emitter& em, ValueId condition, const RegionId (&regions)[2], const std::vector<Outcome>& outcomes);

}  // namespace tk::frontend

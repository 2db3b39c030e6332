// The inspector's views. Each keeps what its user chose when new data arrives.
#pragma once

#include <memory>

#include "compiler/support/json.h"

namespace tk::ui {

class View {
 public:
  virtual ~View() = default;

  /// `data` stays alive until the next call, and `draw` comes only after one.
  virtual void load(const Json& data) = 0;
  virtual void draw() = 0;
  /// The editor's cursor has moved to this location.
  virtual void follow(const Json& /*location*/) {}
};

// These three take the service's `inspection`.
std::unique_ptr<View> makeLayoutView();
std::unique_ptr<View> makeSharedView();
std::unique_ptr<View> makeGlobalView();
/// Takes the service's `heat_maps`.
std::unique_ptr<View> makeTensorView();
/// Takes a `title` and `rows`, as inspector.ts describes them.
std::unique_ptr<View> makeTimingView();

}  // namespace tk::ui

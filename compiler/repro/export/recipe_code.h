// Recipes as PyTorch code that computes the same arrays on the CPU.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "compiler/repro/repro.h"

namespace tk::repro {

class RecipeCode {
 public:
  /// Writes an assignment of the expression into the script, and gives the variable's name.
  using Bind = std::function<std::string(const std::string& expression)>;

  RecipeCode(const Repro& repro, Bind bind);

  /// An expression for a contiguous tensor of the recipe's type and shape, which must not be written to. It may call
  /// the functions of helpers.py. Every Read that it depends on must have been provided.
  std::string expression(RecipeId root);
  void provide(RecipeId read, const std::string& expression) { code_[read] = bind_(expression); }

 private:
  std::string translate(const Recipe& recipe) const;
  std::string move(const Recipe& recipe) const;
  std::string compute(const Recipe& recipe) const;
  std::string shaped(RecipeId id, const Shape& shape) const;

  const std::vector<Recipe>& recipes_;
  Bind bind_;
  std::vector<std::string> code_;  ///< By recipe; empty until it is needed.
  std::vector<int> uses_;
};

}  // namespace tk::repro

#pragma once

#include <functional>
#include <memory>
#include <string>

#include "io/sql/engine.h"
#include "io/sql/function.h"

namespace podium::sql {

/// Defines a `RowFunction` that calls `run`, and names it. The engine keeps `run` for its life.
inline Result<std::string> DefineLambda(Engine& engine, RowFunction::Signature signature,
                                        std::function<void(const Batch&, VectorWriter&)> run) {
  struct Lambda : RowFunction {
    using RowFunction::RowFunction;
    void Run(const Batch& arguments, VectorWriter& result) override { body(arguments, result); }
    std::function<void(const Batch&, VectorWriter&)> body;
  };
  const auto lambda = std::make_shared<Lambda>(std::move(signature));
  lambda->body = std::move(run);
  return engine.Define(lambda);
}

}  // namespace podium::sql

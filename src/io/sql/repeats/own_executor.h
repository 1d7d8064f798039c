#pragma once

// For io/sql only.

#include <atomic>
#include <string>
#include <utility>

#include "io/sql/embedded_executor.h"
#include "io/sql/repeats/held_tables.h"
#include "io/sql/repeats/kept_plans.h"

namespace podium::sql {

/// An engine's `embedded()`, with what io/sql/repeats.h keeps for that engine.
struct OwnExecutor : EmbeddedExecutor {
  OwnExecutor(Engine& engine, HeldTables::Prepare prepare, std::string spill_folder)
      : EmbeddedExecutor(engine),
        plans(engine),
        tables(engine, std::move(prepare), std::move(spill_folder)) {}

  static OwnExecutor& Of(const Engine& engine) {
    return static_cast<OwnExecutor&>(engine.embedded());
  }

  KeptPlans plans;
  HeldTables tables;
  std::atomic<bool> expects_repeats = false;
  std::atomic<bool> has_one_thread = false;
};

}  // namespace podium::sql

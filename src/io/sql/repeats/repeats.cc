#include "io/sql/repeats.h"

#include <cstdlib>

#include "io/sql/repeats/own_executor.h"

namespace podium::sql {
namespace {

thread_local int database_table_scopes = 0;

}  // namespace

void ExpectRepeats(Engine& engine) { OwnExecutor::Of(engine).expects_repeats = true; }

bool AreRepeatsForced() { return std::getenv("PODIUM_REPEATS") != nullptr; }

bool IsRepeating(const Engine& engine) {
  const OwnExecutor& own = OwnExecutor::Of(engine);
  return own.expects_repeats && own.has_one_thread &&
         engine.executor().capabilities().shares_memory;
}

DatabaseTables::DatabaseTables() { ++database_table_scopes; }

DatabaseTables::~DatabaseTables() { --database_table_scopes; }

bool DatabaseTables::AreWanted() { return database_table_scopes > 0; }

}  // namespace podium::sql

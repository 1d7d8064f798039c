#pragma once

// The tables and views that a user's query names.

#include <span>
#include <string>

#include "base/result.h"
#include "stages/step/context.h"

namespace podium::step {

/// No rows are enough to bind and plan a query.
enum class Rows { kAll, kNone };

/// Makes the engine's later statements see each input's current rows under its name, with their
/// declared types. A view is as the project has it.
Result<void> Expose(const project::Project& project, lake::Lake& lake,
                    std::span<const lake::TableName> inputs, Rows shown = Rows::kAll);

/// A model's query as a relation. An executor may run its version in another dialect for it.
Result<sql::Relation> RowsOf(sql::Engine& engine, const project::ModelSpec& model);

/// The text that decides a model's rows, on either engine.
std::string DefinitionOf(const project::ModelSpec& model);

/// Changes whenever the input's rows may have. A view's follows its text and its own inputs.
Result<std::string> VersionOf(const Context& context, const lake::TableName& input);

/// The declared types of the tables among `inputs`, as text. They may change while the stored rows
/// do not, as when an enum gets another order.
Result<std::string> DeclaredTypesOf(const Context& context,
                                    std::span<const lake::TableName> inputs);

/// As much of the run's clock as the model reads: nothing, the date or the instant.
std::string ClockAsReadBy(const Context& context, const project::ModelSpec& model);

/// The UTC day of a date or timestamp, as SQL. A plain cast would go through the slow time zone
/// code.
std::string DayOf(const std::string& time);

/// A predicate: whether the query of one column gives `value`. Unlike a plain IN or a semi join, it
/// never lets DuckDB hash the outer rows, which it takes for few after any filter.
std::string IsAmong(const std::string& value, const std::string& query);

/// The rows of a small result, as JSON objects.
Result<std::vector<std::string>> JsonRows(sql::Engine& engine, const std::string& query);

}  // namespace podium::step

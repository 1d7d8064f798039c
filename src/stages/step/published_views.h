#pragma once

// A view's text is published by a run, as a table's rows are, and queries read only that text.
// It is kept in the progress of the table `meta.views`.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "stages/step/context.h"

namespace podium::step {

/// Each view's SELECT, by its name.
using Views = std::map<lake::TableName, std::string>;

/// In the run log's progress, if a release that publishes views began that log.
inline constexpr const char* kPublishesViewsKey = "publishes-views";

/// Whether release 0.1.0 made the lake and no run has published its views since. Until then the
/// project's files are the only record of them.
Result<bool> AwaitsViews(lake::Lake& lake);

/// The views that queries see. While a table replaces a view, or a view a table, the table counts.
/// With `at`, each has the text of that time, or else its first. kNotFound if it may have expired.
Result<Views> PublishedViews(const project::Project& project, lake::Lake& lake,
                             std::optional<Micros> at = {});

/// The tables and views that a published view names.
Result<std::vector<lake::TableName>> InputsOfView(sql::Engine& engine, const std::string& sql);

/// These write nothing if all is as they would leave it.
Result<void> PublishView(const Context& context, const project::ModelSpec& view);
Result<void> WithdrawView(const Context& context, const lake::TableName& name);

/// Withdraws the views whose models have left the project.
Result<void> WithdrawDeletedViews(const Context& context);

}  // namespace podium::step

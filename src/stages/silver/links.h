#pragma once

// Keeps `identity.NAME`, which has a row for each device and user that came in one event, and
// applies stages/identity to a table's rows.

#include <vector>

#include "base/result.h"
#include "stages/silver/workspace.h"
#include "stages/step/spans.h"

namespace podium::silver {

std::vector<sql::Column> LinkColumns(const Plan& plan);

struct Stitching {
  /// Whose each device's anonymous events are, for the devices of the added and `revisited` rows.
  step::Spans owners;
  /// The earlier anonymous rows whose user may have changed, with positions. Empty in a rebuild.
  sql::Relation revisited;
};

/// A device that has had one user, and still has, keeps its rows as they are. Only a device that
/// gets its first user, is shared or loses a login has its earlier rows read.
Result<Stitching> UpdateLinks(Workspace& work, const Resolution& resolution);

/// See `identity::Stitch`. `rows` have the user as sent.
sql::Relation Stitch(const Plan& plan, const step::Spans& owners, const sql::Relation& rows);

}  // namespace podium::silver

#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "stages/silver/spans.h"
#include "stages/silver/workspace.h"

namespace podium::silver {

/// `identity.NAME` has a row for each anonymous id and user id that came in one event.
std::vector<sql::Column> LinkColumns(const Plan& plan);

struct Stitching {
  /// Whose each device's anonymous events are, for the devices of `fresh` and `revisited` rows.
  Spans owners;
  /// A relation of the earlier anonymous rows whose user may have changed, with positions.
  std::string revisited;
};

/// Brings the links up to date.
///
/// A device that has had one user, and still has, keeps its rows as they are. Only a device that
/// gets its first user, is shared or loses an event has its earlier rows read.
Result<Stitching> UpdateLinks(Workspace& work, const Resolution& resolution);

/// `rows`, which have the user as sent, with the user backfilled, `person_id` and `kSentUser`.
std::string Stitch(const Plan& plan, const Spans& owners, const std::string& rows);

}  // namespace podium::silver

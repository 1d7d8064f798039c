#pragma once

// A replica does not sync a shared store, so it cannot see which records change. Beside each
// version of a ranking's item group, the store therefore names the keys that were written since the
// last.

#include "serving/groups/group.h"

namespace podium::serving {

/// Of a group.
inline constexpr std::string_view kWrittenKey = "written";

/// The writer's side, for one group. One thread at a time.
class WriteSender {
 public:
  /// The record for `kWrittenKey`. Empty if the keys are many or unknown, or if a record has been
  /// removed: its key may be the id of someone who is forgotten.
  [[nodiscard]] Result<std::string> RecordFor(const std::shared_ptr<Group>& group,
                                              const std::string& version, Store& store);

 private:
  std::weak_ptr<Group> group_;
  WriteLog::Cursor cursor_;
  std::string version_;
  std::string record_;
};

/// Brings the group's write log from one version to another.
void ReceiveWrites(Group& group, const std::string& from, const std::string& to, Store& store);

}  // namespace podium::serving

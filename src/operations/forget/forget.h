#pragma once

// Erasure has two halves. The first needs the ids: it finds the people's records, and commits
// hashes by which each can be known again. The second needs only those hashes, so whichever
// command next writes the lake can finish it after a crash.

#include <map>
#include <set>
#include <string>
#include <vector>

#include "operations/forget/models.h"
#include "operations/run/run.h"

namespace podium::operations {

/// What to do with rows that may be theirs or another's. To stop is to keep them, and fail.
enum class Unclear { kStop, kKeep, kErase };

struct ForgetOptions {
  std::vector<std::string> users;
  /// Tables that have left the project, to empty. Each is named as in the receipt.
  std::vector<std::string> clear;
  Unclear unclear = Unclear::kStop;
  bool mentions = false;  ///< Also removes other people's records in which an id occurs.
  bool apply = false;     ///< Otherwise nothing is written.
  Micros wait = 10 * kMinute;
  InterimFitter fit_model;  ///< Without one, rankings are left with no model.
};

/// What was erased, or would be. It holds no id.
struct Receipt {
  struct Unreached {
    std::string kind;  ///< `file`, `files`, `table`, `mention` or a stream's kind.
    std::string name;
    std::string detail;
  };

  /// Something of theirs may be left where Podium could erase it, so the erasure is not complete.
  struct Remains {
    std::string name;
    std::string reason;
    std::string remedy;  ///< What to do before `forget` is run again.
  };

  int64_t people = 0;
  int64_t people_found = 0;
  int64_t devices = 0;  ///< That were theirs alone.
  int64_t shared_devices = 0;
  std::map<std::string, int64_t> rows;  ///< By table, after `ENVIRONMENT:` if it is in one.
  std::vector<std::string> rebuilt;
  int64_t snapshots = 0;
  std::vector<Unreached> unreached;
  std::vector<Remains> remains;
};

/// It erases all that it can, also if the receipt then lists `remains`.
Result<Receipt> Forget(Session& session, const ForgetOptions& request, Observer& observer);

Result<bool> IsErasureUnfinished(lake::Lake& lake);

/// Those that have files in production's lake.
Result<std::set<std::string>> ListEnvironments(lake::Lake& lake);

/// Does the second half if one was cut short. `session` is writing, and `context` is its own.
Result<void> ResumeErasure(Session& session, const step::Context& context, Micros wait,
                           Observer& observer, const InterimFitter& fit_model);

}  // namespace podium::operations

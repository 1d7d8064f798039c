#include "operations/run/alerts/logged_troubles.h"

#include <set>

#include "base/text.h"

namespace podium::operations {
namespace {

using Names = std::set<std::string>;

constexpr const char* kTroubleKey = "trouble";

/// What release 0.1.0 put there, for any table.
constexpr const char* kSomeTable = "true";

Names Logged(lake::Lake& lake) {
  const lake::TablePtr log = lake.Find({"meta", "runs"}).value_or(nullptr);
  if (log == nullptr || !log->progress()) return {};
  const std::vector<std::string> listed = Split(lake::ValueOf(*log->progress(), kTroubleKey), " ");
  Names names(listed.begin(), listed.end());
  names.erase("");
  return names;
}

/// Tables that the run left out stay as they were.
Names After(const RunReport& report, Names names) {
  using Status = TableReport::Status;
  names.erase(kSomeTable);
  for (const TableReport& table : report.tables) {
    const bool is_published = table.status == Status::kDone || table.status == Status::kHeld;
    if (is_published && table.outcome.problems.empty()) {
      names.erase(table.name.ToString());
    } else {
      names.insert(table.name.ToString());
    }
  }
  return names;
}

}  // namespace

bool ChangesWhoIsInTrouble(lake::Lake& lake, const RunReport& report) {
  const Names before = Logged(lake);
  return before != After(report, before);
}

void ListTroubles(lake::Lake& lake, const RunReport& report, lake::Progress& progress) {
  const Names names = After(report, Logged(lake));
  if (!names.empty()) progress[kTroubleKey] = Join(std::vector(names.begin(), names.end()), " ");
}

}  // namespace podium::operations

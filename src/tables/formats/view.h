#pragma once

#include <memory>
#include <string>

#include "base/result.h"
#include "tables/lake/table.h"

namespace podium::formats {

/// Another format's metadata over an Iceberg table's Parquet files. It is derived: each call
/// works from what is stored, so whatever a crash leaves behind, the next `Update` mends.
class View {
 public:
  virtual ~View() = default;

  /// The stamp of the last `Update` that finished; empty if there is none, or in doubt.
  [[nodiscard]] virtual Result<std::string> Stamp() = 0;

  /// Adds the files that must be written again, with `to_rewrite`, for `Update` to take one step.
  [[nodiscard]] virtual Result<void> AddFilesToRewrite(const lake::Table& /*table*/,
                                                       lake::Slices& /*to_rewrite*/) {
    return {};
  }

  /// Shows the table's current rows. Its files must be ones that the format can show.
  [[nodiscard]] virtual Result<void> Update(const lake::Table& table, const std::string& stamp) = 0;

  /// Keeps nothing of earlier versions. The view is up to date, under `stamp`.
  [[nodiscard]] virtual Result<void> DropHistory(const lake::Table& table,
                                                 const std::string& stamp) = 0;

  /// Removes the view's own files, and no data file.
  [[nodiscard]] virtual Result<void> Remove() = 0;
};

/// A stamp names a table, its columns and a snapshot. A space and `Table::version` follow.
inline bool ShowSameRows(const std::string& stamp, const std::string& other) {
  return stamp.substr(stamp.find(' ') + 1) == other.substr(other.find(' ') + 1);
}

std::unique_ptr<View> OpenDeltaView(lake::Services services, const std::string& table_location);
std::unique_ptr<View> OpenHudiView(lake::Services services, const std::string& table_location);

/// The folder that holds a table's own data files, and is the base of its Hudi view.
inline std::string HudiBase(const std::string& table_location) { return table_location + "/data"; }

}  // namespace podium::formats

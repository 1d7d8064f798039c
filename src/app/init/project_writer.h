#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "app/init/starter.h"
#include "base/result.h"

namespace podium::init {

/// Creates the files of a new project. Names are relative to its folder.
class ProjectWriter {
 public:
  /// Fails if any of `names` is taken. Otherwise creates the folder, and a .gitignore.
  static Result<ProjectWriter> Open(const std::string& folder,
                                    const std::vector<std::string>& names);

  [[nodiscard]] Result<void> Write(const std::string& name, std::string_view bytes);
  [[nodiscard]] Result<void> Copy(const std::string& from, const std::string& name);

  /// Lists the files so far.
  Created& created() { return created_; }

 private:
  explicit ProjectWriter(std::string folder) : folder_(std::move(folder)) {}

  /// Creates the folders above `name`, and gives its path.
  Result<std::string> Prepare(const std::string& name);

  std::string folder_;
  Created created_;
};

}  // namespace podium::init

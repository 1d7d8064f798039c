#pragma once

#include <string>
#include <vector>

#include "app/init/survey.h"

namespace podium::init {

/// The text of a project for a surveyed file.
struct Draft {
  std::string yaml;
  std::string model_name;  ///< Of its gold model.
  std::string model_sql;
  std::string ranking;  ///< The name of its recommender, if it has one.
  std::vector<std::string> notes;
};

/// `table` names the bronze and silver tables, and the folder under `landing/`.
Draft DraftProject(const std::string& table, const Survey& survey);

}  // namespace podium::init

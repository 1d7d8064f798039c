#pragma once

// An impression is one answer of a ranking, as a record of `bronze.impressions`.

#include "project/project.h"
#include "serving/ranking/ranker.h"

namespace podium::serving {

/// Of a longer list or seed, only the first so many are recorded.
inline constexpr size_t kMostLoggedItems = 100;

/// Null if the project logs nothing.
const project::BronzeSpec* FindImpressions(const project::Project& project);

/// Who asks for a list. Each is empty if it is not known.
struct Requester {
  std::string_view user;
  std::string_view device;
  std::string person;  ///< The user, the device's latest user, or else the device's `person_id`.
};

struct Impression {
  std::string_view request_id;
  Micros time = 0;
  const Requester& requester;
  const project::ExperimentSpec* experiment;  ///< Null outside one.
  std::string_view context;                   ///< A JSON object on one line, or empty.
  const Ranker& ranker;
  const RankRequest& request;
  const Ranking& ranking;

  /// On one line.
  [[nodiscard]] std::string ToJson() const;
};

/// The part of all people that the variant's weight asks for.
double ShareOf(const project::ExperimentSpec& experiment,
               const project::ExperimentSpec::Variant& variant);

/// Differs whenever the input's SQL does, so that values logged under its name can be told apart.
std::string VersionOfInput(const project::NamedSql& input);

/// NaN and the infinities are null.
void AppendJsonNumber(std::string& out, double number);

/// Empty text is null.
void AppendJsonTextOrNull(std::string& out, std::string_view text);

}  // namespace podium::serving

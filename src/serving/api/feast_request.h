#pragma once

#include <expected>

#include "io/http/message.h"
#include "serving/api/ids.h"
#include "serving/ranking/directory.h"

namespace podium::serving {

/// A request to Feast's `/get-online-features`, with its names resolved. A feature view or a
/// feature service is a group. It refers to the directory, and to `ParseBody`'s memory.
struct FeastRequest {
  struct Entity {
    std::string_view name;
    Ids ids;
  };
  struct View {
    Group* group;
    size_t entity;
  };
  struct Feature {
    std::string name;  ///< As the answer spells it.
    size_t view;
    size_t value;
  };

  /// A refusal is in the form that Feast gives.
  static std::expected<FeastRequest, http::Response> Parse(const std::string& body,
                                                           const Directory& directory);

  std::vector<Entity> entities;  ///< All of one length.
  std::vector<View> views;
  std::vector<Feature> features;
};

}  // namespace podium::serving

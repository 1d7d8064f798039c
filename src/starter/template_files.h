#pragma once

#include <span>
#include <string_view>

namespace podium::starter {

struct EmbeddedFile {
  std::string_view path;  ///< Such as `shop/podium.yaml`.
  std::string_view text;
};

/// The files under templates/, in order of path. cmake/embed.cmake defines it.
std::span<const EmbeddedFile> TemplateFiles();

}  // namespace podium::starter

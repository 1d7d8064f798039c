#pragma once

// Segment's tracking pixel, for e-mails and other places that can only load an image.

#include <string>

#include "base/result.h"
#include "io/http/message.h"

namespace podium::streams {

/// The call in a pixel's query, as JSON: `data` in base64, or names such as `properties.plan`.
Result<std::string> PixelBody(const http::Request& request);

/// One transparent pixel, which no cache keeps.
http::Response PixelImage();

}  // namespace podium::streams

#pragma once

// `podium serve --demo`.

#include <functional>
#include <optional>
#include <stop_token>
#include <string>

#include "base/result.h"
#include "io/http/routes.h"
#include "project/project.h"

namespace podium::console {

/// The write key to send the demo's events with. Made-up events must never join real ones, so the
/// project must be the sample shop, on this machine, and must take the key `dev` unless it
/// `is_scratch`: made for this demo alone.
Result<std::string> DemoKey(const project::Project& project, bool is_scratch);

/// Sends the collector among `routes` a shop's traffic until `stop`. `now` freezes the clock.
/// `warn` hears why it is refused, each time that the reason changes.
void SendDemoTraffic(const http::Routes& routes, const std::string& key, std::optional<Micros> now,
                     const std::function<void(const std::string&)>& warn,
                     const std::stop_token& stop);

}  // namespace podium::console

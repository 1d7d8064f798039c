#pragma once

#include <optional>
#include <string>

#include "app/console/activity.h"
#include "app/console/arrivals.h"
#include "app/console/lane.h"
#include "io/http/routes.h"

namespace podium::console {

struct SiteOptions {
  operations::Where where;
  Micros interval = 0;
  std::optional<Micros> now;  ///< Freezes the clock that queries see.
  Limits sql_limits;
  bool is_demo = false;
  bool is_read_only = false;
};

/// The console's page and its API. Thread-safe. It opens no lake in this process.
class Site {
 public:
  explicit Site(SiteOptions options) : options_(std::move(options)) {}

  /// The routes refer to this site.
  void AddRoutes(http::Routes& routes);

  /// The server tells these two what it does.
  [[nodiscard]] Arrivals& arrivals() { return arrivals_; }
  [[nodiscard]] Activity& activity() { return activity_; }

  /// Ends the requests that wait for the lake, so that the server need not.
  void Stop();

 private:
  [[nodiscard]] Json Status() const;
  void Ask(size_t route, const http::Request& request, http::Reply reply);

  SiteOptions options_;
  Micros started_at_ = WallClock();
  Arrivals arrivals_;
  Activity activity_{arrivals_};
  // Apart, so that a slow query holds up no page, and a slow page not the overview.
  Lane metadata_lane_{32};
  Lane rows_lane_{16};
  Lane sql_lane_{2};
};

}  // namespace podium::console

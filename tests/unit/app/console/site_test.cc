#include "app/console/site.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "app/console/page.h"

namespace podium::console {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::Pair;

class SiteRoutes : public testing::Test {
 protected:
  SiteRoutes() { site_.AddRoutes(routes_); }

  Site site_{SiteOptions()};
  http::Routes routes_;
};

TEST_F(SiteRoutes, EveryRouteButThePageIsLeftToTheServersGuard) {
  ASSERT_GT(routes_.entries().size(), 10);
  for (const http::Routes::Entry& entry : routes_.entries()) {
    EXPECT_EQ(entry.route.access == http::Access::kToken, entry.route.path != "/")
        << entry.route.path;
  }
}

TEST_F(SiteRoutes, ThePageComesWithItsPolicy) {
  http::Request request;
  const http::Response page = routes_.Match("GET", "/", request.parameters)->handler(request);
  EXPECT_EQ(page.status, 200);
  EXPECT_THAT(page.body, HasSubstr("<title>Podium</title>"));
  EXPECT_THAT(page.headers,
              Contains(Pair("Content-Security-Policy", HasSubstr("default-src 'none'"))));
}

TEST(SignInLink, EscapesTheToken) {
  EXPECT_EQ(SignInLink("http://[::1]:80", "a+b/c= &"), "http://[::1]:80/#token=a%2Bb%2Fc%3D%20%26");
}

}  // namespace
}  // namespace podium::console

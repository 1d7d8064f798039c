#include <gtest/gtest.h>

#include <cstdlib>

#include "backends/s3/sdk.h"

namespace podium::s3 {
namespace {

// The library reads its settings once, so there is one test. It sends no request.
TEST(EndpointOf, FollowsAmazonsRulesForChinaAndForNamesWithDots) {
  for (const char* name : {"AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3", "AWS_PROFILE"})
    unsetenv(name);
  setenv("AWS_CONFIG_FILE", "/dev/null", 1);
  setenv("AWS_SHARED_CREDENTIALS_FILE", "/dev/null", 1);
  setenv("AWS_EC2_METADATA_DISABLED", "true", 1);
  setenv("AWS_REGION", "cn-north-1", 1);

  const Endpoint plain = EndpointOf("acme").value();
  EXPECT_EQ(plain.host, "s3.cn-north-1.amazonaws.com.cn");
  EXPECT_TRUE(plain.uses_tls);
  EXPECT_FALSE(plain.has_bucket_in_path);

  // Amazon's certificate covers one label before the host.
  const Endpoint dotted = EndpointOf("data.acme.cn").value();
  EXPECT_EQ(dotted.host, "s3.cn-north-1.amazonaws.com.cn");
  EXPECT_TRUE(dotted.has_bucket_in_path);
}

}  // namespace
}  // namespace podium::s3

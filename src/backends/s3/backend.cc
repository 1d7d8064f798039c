#include "backends/s3/backend.h"

#include "backends/s3/s3.h"
#include "backends/s3/sdk.h"

namespace podium::s3 {

void Register() {
  static S3* const service = new S3();
  // The other two are Hadoop's.
  for (const char* scheme : {"s3", "s3a", "s3n"}) storage::ObjectServices().Add(scheme, service);
  http::KeyProviders().Add("aws", CurrentKeys);
}

}  // namespace podium::s3

#include "app/cli/backends.h"

#include "backends/kafka/backend.h"
#include "backends/postgres/backend.h"
#include "backends/redis/backend.h"
#include "backends/s3/backend.h"
#include "backends/spark/backend.h"

namespace podium::cli {

void RegisterBackends() {
  kafka::Register();
  postgres::Register();
  redis::Register();
  s3::Register();
  spark::Register();
}

}  // namespace podium::cli

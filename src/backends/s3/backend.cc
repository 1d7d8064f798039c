#include "backends/s3/backend.h"

namespace podium::s3 {

void Register() {}

}  // namespace podium::s3

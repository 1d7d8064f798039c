#include "backends/postgres/backend.h"

namespace podium::postgres {

void Register() {}

}  // namespace podium::postgres

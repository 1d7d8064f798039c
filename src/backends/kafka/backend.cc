#include "backends/kafka/backend.h"

namespace podium::kafka {

void Register() {}

}  // namespace podium::kafka

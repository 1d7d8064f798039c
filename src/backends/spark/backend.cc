#include "backends/spark/backend.h"

namespace podium::spark {

void Register() {}

}  // namespace podium::spark

#pragma once

namespace podium::spark {

/// Makes `spark` an engine.
void Register();

}  // namespace podium::spark

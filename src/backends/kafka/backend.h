#pragma once

namespace podium::kafka {

/// Makes `kafka` a kind of stream.
void Register();

}  // namespace podium::kafka

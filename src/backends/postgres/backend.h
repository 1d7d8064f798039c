#pragma once

namespace podium::postgres {

/// Makes `postgresql://` a kind of catalog.
void Register();

}  // namespace podium::postgres

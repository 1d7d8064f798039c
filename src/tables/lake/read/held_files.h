#pragma once

// A server's cycles read the same small files again and again. Their rows stay in memory, so that a
// scan opens no file, and its plan can be kept (io/sql/repeats.h). They end with the engine.

#include "base/result.h"
#include "io/sql/temp_table.h"
#include "tables/lake/contents.h"

namespace podium::lake {

/// Takes the small files out of `slices`, and gives their rows. No relation if it took none. The
/// files must have passed `CheckForDamage`. The relation lasts as long as the engine's functions.
Result<sql::Relation> ScanHeldFiles(Services services, const iceberg::Schema& schema,
                                    Slices& slices, Positions positions);

/// Saves reading back a file, if `rows` were written to it just as they are, and to no other.
Result<void> HoldWrittenFile(sql::Engine& engine, const iceberg::Schema& schema,
                             const iceberg::DataFile& file, const sql::TempTable& rows);

}  // namespace podium::lake

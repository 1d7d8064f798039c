#pragma once

// Avro values of any type. Damage fails the decoder.

#include <string>

#include "io/sql/vector.h"
#include "tables/iceberg/avro/decoder.h"

namespace podium::formats::hudi {

/// Records and maps are objects. Only text, integers and booleans keep their values.
void AppendAvroAsJson(std::string& out, iceberg::avro::Decoder& decoder,
                      const iceberg::avro::Node& declared);

/// `out` has the type that `FromAvro` gives for `declared`. The row is set even after damage.
void ReadAvroInto(sql::VectorWriter& out, size_t row, iceberg::avro::Decoder& decoder,
                  const iceberg::avro::Node& declared);

}  // namespace podium::formats::hudi

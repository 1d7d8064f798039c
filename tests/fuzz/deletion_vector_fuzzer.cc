// A deletion vector's positions. Whatever is read must survive being written to a Puffin file.

#include "tables/iceberg/puffin.h"
#include "tables/lake/read/deletion_vector.h"
#include "target.h"

namespace podium::fuzz {

std::vector<std::string> Seeds() {
  lake::RowSet sparse;
  lake::RowSet dense;
  for (uint32_t row = 0; row < 9; ++row) sparse.Add(row * 40'000);
  for (uint32_t row = 0; row < 5000; ++row) dense.Add(row * 2);
  std::vector<std::string> seeds;
  for (const lake::RowSet& rows : {lake::RowSet(), sparse, dense, lake::RowSet::All(300'000)}) {
    const std::string blob = lake::EncodeDeletionVector(rows);
    seeds.insert(seeds.end(), {blob, blob.substr(4, blob.size() - 8)});
  }
  return seeds;
}

void Try(std::string_view input) {
  std::ignore = lake::DecodeDeletionVector(input);
  for (const auto& [upper_half, rows] :
       lake::DecodePositions(input).value_or(lake::WidePositions())) {
    const iceberg::PuffinFile file = iceberg::WrapDeletionVector(lake::EncodeDeletionVector(rows),
                                                                 rows.size(), {.path = "data"});
    const lake::RowSet again = iceberg::UnwrapDeletionVector(file.bytes, file.description)
                                   .and_then(lake::DecodeDeletionVector)
                                   .value();
    PODIUM_CHECK(again.size() == rows.size() && (again - rows).empty());
  }
}

}  // namespace podium::fuzz

// The families that follow the destination's order: rows, ragged, joined and gather.
#include "plan/families.h"
#include "plan/reads.h"

namespace gemscopy::plan {
namespace {

// A thread of gather fills a vector, so a warp's loads lie further apart than in rows. Wide elements gain little by it.
bool gather_reads_well(const Copy& copy, const Variant& variant) {
  return lines_read(copy, kWarp * variant.vec) < (copy.dst_width < 4 ? 24 : 14);
}

// Raw variants see a word as a vector of bytes.
std::span<const Variant> rows_variants(const Copy& copy) {
  return copy.is_raw() ? variants_of(Family::kRows, 1, 1) : variants_of(Family::kRows, copy.src_width, copy.dst_width);
}

// Once the destination's run is long enough to write well, the rest follows the source. Short rows that
// are neighbours there, and the repeats of a broadcast, are then read while they are in the cache.
void order_for_locality(Dims& dims, int64_t inner_bytes) {
  // A run that may end inside a sector has to be much longer, since part of a sector is slow to write.
  const auto is_long = [](int64_t run) { return run >= (run % kSectorBytes == 0 ? 128 : 16384); };
  int kept = 0;
  for (int64_t run = inner_bytes; kept < dims.rank() && !is_long(run);) run *= dims[kept++].size;
  dims.sort_by_source(kept);
}

bool launch_rows(const Copy& copy, Dims dims, int vec, int64_t tail, Sink& sink) {
  const int64_t count = dims.count();
  const auto cost = [&](const Variant& variant) -> int64_t {
    if (variant.vec != vec || (tail != 0 && variant.rank > 1)) return kUnfit;
    return count < kSmallCopy ? variant.block : -variant.block;
  };
  const Variant* variant = cheapest(rows_variants(copy), !copy.is_raw(), dims.rank(), cost);
  if (variant == nullptr) return false;
  order_for_locality(dims, vec * variant->dst_width);
  Arguments()
      .operands(copy)
      .word(count)
      .word(tail)
      .walk(dims, variant->rank)
      .launch(*variant, ceil_div(count + (tail != 0), variant->block), sink);
  return true;
}

const Variant* realigning_variant(Family family, const Copy& copy) {
  const bool possible = copy.is_raw() && copy.has_contiguous_rows() && copy.src_storage.is_aligned &&
                        copy.dims[0].size * copy.dst_width >= kVectorBytes;
  return possible ? shallowest(variants_of(family, 1, 1), false, copy.dims.rank() - 1) : nullptr;
}

// How many of the innermost dimensions are one contiguous run of the destination.
int contiguous_rank(const Copy& copy) {
  int rank = 0;
  for (int64_t run = copy.dst_width; rank < copy.dims.rank() && copy.dims[rank].dst == run;)
    run *= copy.dims[rank++].size;
  return rank;
}

// The rank of the shortest run that wastes little of its last block, or 0 if there is none.
int gather_run_rank(const Copy& copy, const Variant& variant) {
  const int longest = std::min(contiguous_rank(copy), variant.rank);
  const int64_t block = variant.block * variant.vec;
  int found = 0;
  int64_t run = 1;
  for (int rank = 1; rank <= longest; ++rank) {
    run *= copy.dims[rank - 1].size;
    if (copy.dims.rank() - rank > variant.rank) continue;
    if (run >= 8 * block) return rank;
    if (4 * run >= 3 * ceil_div(run, block) * block) found = rank;
  }
  return found;
}

}  // namespace

bool launch_vector_rows(const Copy& copy, Sink& sink) {
  if (copy.dst_width == kVectorBytes) return launch_rows(copy, copy.dims, kVectorBytes, 0, sink);
  if (!copy.has_contiguous_rows()) return false;
  const int vec = kVectorBytes / std::max(copy.dst_width, copy.src_width);
  const int64_t tail = copy.dims[0].size % vec;
  if (tail != 0 && copy.dims.rank() > 1) return false;
  if (copy.dst_alignment() < vec * copy.dst_width || copy.src_alignment() < vec * copy.src_width) return false;
  Dims dims = copy.dims;
  dims[0] = {copy.dims[0].size / vec, vec * copy.dst_width, vec * copy.src_width};
  const int unit = copy.is_raw() ? copy.dst_width : 1;
  return launch_rows(copy, dims, vec * unit, tail * unit, sink);
}

bool launch_element_rows(const Copy& copy, Sink& sink) {
  return launch_rows(copy, copy.dims, copy.is_raw() ? copy.dst_width : 1, 0, sink);
}

void launch_row_chunks(const Copy& copy, const Variant& variant, Arguments& arguments, Sink& sink) {
  Dims rows = copy.dims.from(1);
  const int64_t row_bytes = copy.dims[0].size * copy.dst_width;
  const bool has_gaps = rows.rank() > 0 && rows[0].dst != row_bytes;
  const int period = alignment(0, rows, &Dim::dst, kSectorBytes);
  const int64_t latest_start_in_sector = kSectorBytes - period + copy.dst % period;
  const int64_t chunks = ceil_div(latest_start_in_sector + row_bytes, kSectorBytes) * (kSectorBytes / kVectorBytes);
  const int64_t count = chunks * rows.count();
  order_for_locality(rows, row_bytes);
  arguments.word(count)
      .word(row_bytes)
      .divisor(chunks)
      .word(has_gaps)
      .walk(rows, variant.rank)
      .launch(variant, ceil_div(count, variant.block), sink);
}

bool launch_ragged(const Copy& copy, Sink& sink) {
  const Variant* variant = realigning_variant(Family::kRagged, copy);
  if (variant != nullptr) launch_row_chunks(copy, *variant, Arguments().realigned_operands(copy, 4), sink);
  return variant != nullptr;
}

bool launch_joined(const Copy& copy, Sink& sink) {
  if (contiguous_rank(copy) != copy.dims.rank()) return false;
  const int64_t bytes = copy.dst_extent(), count = ceil_div(copy.dst % kSectorBytes + bytes, kVectorBytes);
  const Variant* variant = realigning_variant(Family::kJoined, copy);
  if (variant == nullptr) return false;
  Arguments()
      .realigned_operands(copy, 4)
      .word(bytes)
      .divisor(copy.dims[0].size * copy.dst_width)
      .walk(copy.dims.from(1), variant->rank)
      .launch(*variant, ceil_div(count, variant->block), sink);
  return true;
}

bool launch_gather(const Copy& copy, Sink& sink) {
  const Variant* variant = cheapest(variants_of(Family::kGather, copy.src_width, copy.dst_width), !copy.is_raw(), 1,
                                    [&](const Variant& v) { return gather_run_rank(copy, v) == 0 ? kUnfit : v.rank; });
  if (variant == nullptr || !gather_reads_well(copy, *variant)) return false;
  Dims run = copy.dims;
  run.truncate(gather_run_rank(copy, *variant));
  Dims outer = copy.dims.from(run.rank());
  outer.sort_by_source();
  // Runs that interleave in the source, such as the channels of an image, advance together.
  int64_t group = 1;
  for (const Dim& dim : outer) group *= dim.src < run[run.rank() - 1].src ? dim.size : 1;
  const int64_t columns = ceil_div(run.count(), variant->block * variant->vec);
  Arguments()
      .operands(copy)
      .word(run.count())
      .divisor(group)
      .divisor(columns)
      .walk(run, variant->rank)
      .walk(outer, variant->rank)
      .launch(*variant, outer.count() * columns, sink);
  return true;
}

}  // namespace gemscopy::plan

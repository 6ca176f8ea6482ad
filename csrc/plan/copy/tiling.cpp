#include "plan/copy/tiling.h"

#include "plan/common/reads.h"

namespace gemscopy::plan {
namespace {

// Moves the dimension that continues `side`'s run from `rest` to it, if there is one.
bool extend(Dims& side, int64_t& run, Dims& rest, int64_t Dim::* stride) {
  const Dim* next = std::ranges::find(rest, run * side[0].*stride, stride);
  if (next == rest.end()) return false;
  run *= next->size;
  side.push_back(rest.take(static_cast<int>(next - rest.begin())));
  return true;
}

int run_alignment(uint64_t address, const Dims& other_side, const Dims& rest, int64_t Dim::* stride) {
  return alignment(address, other_side, stride, alignment(0, rest, stride, kSectorBytes));
}

}  // namespace

std::optional<Sides> sides_of(const Dims& dims) {
  const int src_inner = source_inner(dims);
  if (src_inner == 0) return std::nullopt;
  Sides sides;
  sides.rest = dims;
  sides.a_run = dims[src_inner].size;
  sides.b_run = dims[0].size;
  sides.a.push_back(sides.rest.take(src_inner));
  sides.b.push_back(sides.rest.take(0));
  const auto extend_a = [&] { return extend(sides.a, sides.a_run, sides.rest, &Dim::src); };
  const auto extend_b = [&] { return extend(sides.b, sides.b_run, sides.rest, &Dim::dst); };
  // Both sides may want the same dimension: the shorter chooses first.
  while (sides.a_run < sides.b_run ? extend_a() || extend_b() : extend_b() || extend_a()) {
  }
  sides.rest.sort_by_source();
  return sides;
}

std::optional<Sides> sides_of_cells(const Copy& copy) {
  return copy.has_contiguous_rows() ? sides_of(copy.dims.from(1)) : std::nullopt;
}

int dst_run_alignment(const Copy& copy, const Sides& sides) {
  return run_alignment(copy.dst, sides.a, sides.rest, &Dim::dst);
}
int src_run_alignment(const Copy& copy, const Sides& sides) {
  return run_alignment(copy.src, sides.b, sides.rest, &Dim::src);
}

bool has_contiguous_runs(const Copy& copy, const Sides& sides) {
  return sides.a[0].src == copy.src_width && sides.b[0].dst == copy.dst_width;
}

Tiling::Tiling(const Variant& variant, const CopyThresholds& tuned, const Sides& sides, int halo, bool whole_b,
               int a_multiple)
    : variant(variant), tuned(tuned), a(sides.a), b(sides.b), halo(halo) {
  // The rest lengthens side a, unless b needs it to fill its tiles or a has no room.
  const bool b_fills_tiles =
      sides.b_run >= tuned.least_block_use * ceil_div(sides.b_run, variant.block_b) * variant.block_b;
  int64_t a_runs = 1;
  for (const Dim& dim : sides.rest) {
    const bool to_b = !whole_b && (a.rank() >= variant.rank || (!b_fills_tiles && b.count() < a.count()));
    (to_b ? b : a).push_back(dim);
    a_runs *= to_b ? 1 : dim.size;
  }
  rows = ceil_div(a_runs * ceil_div(sides.a_run, a_multiple) * a_multiple, variant.block);
  columns = tile_columns(variant, b.count(), halo);
}

int64_t Tiling::cost() const {
  if (std::max(a.rank(), b.rank()) > variant.rank) return kUnfit;
  const int64_t fixed_work = tuned.tile_cost_per_thread * variant.threads + extra_work;
  return std::max<int64_t>(rows * columns, tuned.tiles_to_fill_gpu) *
         ((variant.block + overread) * variant.block_b + variant.block * store_cost + fixed_work);
}

}  // namespace gemscopy::plan

// The families that turn tiles around in shared memory: tile and staged.
#include "plan/families.h"

namespace gemscopy::plan {
namespace {

constexpr int kSectorBytes = 32;

// Moves the dimension that continues `side`'s run from `rest` to it, if there is one.
bool extend(Dims& side, int64_t& run, Dims& rest, int64_t Dim::* stride) {
  const Dim* next = std::ranges::find(rest, run * side[0].*stride, stride);
  if (next == rest.end()) return false;
  run *= next->size;
  side.push_back(rest.take(static_cast<int>(next - rest.begin())));
  return true;
}

// A variant's tiles over a transpose.
struct Tiling {
  Dims a, b;
  int halo = 0;  // see Note [Halo]
  int64_t rows, columns;

  Tiling(const Sides& sides, const Variant& variant, int halo_elements) : a(sides.a), b(sides.b), halo(halo_elements) {
    // The rest lengthens side a, unless b needs it to fill its tiles or a has no room.
    const bool b_fills_tiles = 100 * sides.b_run >= knob(2, 75) * ceil_div(sides.b_run, variant.block_b) * variant.block_b;
    for (const Dim& dim : sides.rest) {
      const bool to_b = halo == 0 && (a.rank() >= variant.rank || (!b_fills_tiles && b.count() < a.count()));
      (to_b ? b : a).push_back(dim);
    }
    rows = ceil_div(a.count(), variant.block);
    columns = ceil_div(b.count() + std::max(halo - 1, 0), variant.block_b - halo);
  }

  // The elements that the tiles cover, with a charge for each program's fixed work.
  int64_t cost(const Variant& variant) const {
    if (std::max(a.rank(), b.rank()) > variant.rank) return kUnfit;
    return std::max(rows * columns, kProgramsToFillGpu) * (variant.block * variant.block_b + 8 * variant.threads);
  }

  void launch(Arguments& arguments, const Variant& variant, int dst_unit, int src_unit, Sink& sink) const {
    const int64_t groups = ceil_div(rows, knob(3, 8)), group = ceil_div(rows, groups);
    arguments.divisor(group).divisor(columns).walk(a, variant.rank, dst_unit, src_unit)
        .walk(b, variant.rank, dst_unit, src_unit).launch(variant, groups * group * columns, sink);
  }
};

// Whether every vector along `side` is whole and aligned, given that all the other dimensions are in `others`.
bool has_vectors(uint64_t address, int width, const Dims& side, int64_t run, const Dims& other, const Dims& rest,
                 int64_t Dim::* stride) {
  uint64_t starts = address | run * width;
  for (const Dim& dim : other) starts |= dim.*stride;
  for (const Dim& dim : rest) starts |= dim.*stride;
  return side[0].*stride == width && starts % kVectorBytes == 0;
}

// The halo for a staged variant, or -1 if it needs one and the destination allows none.
int halo_for(const Copy& copy, const Sides& sides, const Variant& variant) {
  const int least = variant.vec > 1 ? variant.vec : 0;
  if (sides.b[0].dst != copy.dst_width) return least == 0 ? 0 : -1;
  uint64_t starts = copy.dst;
  for (const Dim& dim : sides.a) starts |= dim.dst;
  for (const Dim& dim : sides.rest) starts |= dim.dst;
  const int sector = kSectorBytes / copy.dst_width;
  if (knob(4, -1) >= 0) return knob(4, -1) && sector < variant.block_b ? sector : least;  // TUNING
  const bool pays = starts % kSectorBytes != 0 && variant.block_b >= 8 * sector && sides.b_run >= 4 * variant.block_b;
  return pays ? sector : least;
}

}  // namespace

Sides sides_of(const Copy& copy, int src_inner) {
  Sides sides{Dims(), Dims(), copy.dims, copy.dims[src_inner].size, copy.dims[0].size};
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

bool launch_tile(const Copy& copy, const Sides& sides, Sink& sink) {
  if (!has_vectors(copy.src, copy.src_width, sides.a, sides.a_run, sides.b, sides.rest, &Dim::src) ||
      !has_vectors(copy.dst, copy.dst_width, sides.b, sides.b_run, sides.a, sides.rest, &Dim::dst)) {
    return false;
  }
  const Variant* variant = cheapest(variants_of(Family::kTile, copy.src_width, copy.dst_width), copy.casting.cast, 1,
                                    [&](const Variant& v) { return Tiling(sides, v, 0).cost(v); });
  if (variant == nullptr) return false;
  const Tiling tiling(sides, *variant, 0);
  Arguments arguments;
  arguments.operands(copy).word(tiling.a.count() * copy.src_width / kVectorBytes)
      .word(tiling.b.count() * copy.dst_width / kVectorBytes);
  tiling.launch(arguments, *variant, copy.dst_width, copy.src_width, sink);
  return true;
}

bool launch_staged(const Copy& copy, const Sides& sides, Sink& sink) {
  const auto cost = [&](const Variant& v) {
    const int halo = halo_for(copy, sides, v);
    return halo < 0 ? kUnfit : Tiling(sides, v, halo).cost(v);
  };
  const Variant* variant =
      cheapest(variants_of(Family::kStaged, copy.src_width, copy.dst_width), copy.casting.cast, 1, cost);
  if (variant == nullptr) return false;
  const Tiling tiling(sides, *variant, halo_for(copy, sides, *variant));
  Arguments arguments;
  arguments.operands(copy).word(tiling.a.count()).word(tiling.b.count()).word(tiling.halo);
  tiling.launch(arguments, *variant, 1, 1, sink);
  return true;
}

}  // namespace gemscopy::plan

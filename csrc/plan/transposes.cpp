// The families that turn tiles around in shared memory: tile, tile_ragged, staged and staged_cells.
#include "plan/families.h"

namespace gemscopy::plan {
namespace {

constexpr int64_t kProgramsToFillGpu = 1024;  // about one wave on a large GPU
// An unaligned run shorter than this is mostly halo and edges, and element stores serve it better.
constexpr int64_t kShortestRealignedRun = 160;

// Moves the dimension that continues `side`'s run from `rest` to it, if there is one.
bool extend(Dims& side, int64_t& run, Dims& rest, int64_t Dim::* stride) {
  const Dim* next = std::ranges::find(rest, run * side[0].*stride, stride);
  if (next == rest.end()) return false;
  run *= next->size;
  side.push_back(rest.take(static_cast<int>(next - rest.begin())));
  return true;
}

// The alignment, up to a sector, of the start of every run along one side.
int run_alignment(uint64_t address, const Dims& other_side, const Dims& rest, int64_t Dim::* stride) {
  return alignment(address, other_side, stride, alignment(0, rest, stride, kSectorBytes));
}

bool has_contiguous_runs(const Copy& copy, const Sides& sides) {
  return sides.a[0].src == copy.src_width && sides.b[0].dst == copy.dst_width;
}

// A variant's tiles over a transpose.
struct Tiling {
  const Variant& variant;
  Dims a, b;
  int halo;  // see Note [Halo]
  int64_t rows, columns;
  int64_t group_rows = Grid::kUsualGroup;  // tiles along side a that run together
  int overread = 0;                        // the cost, in elements, of starting an unaligned run of loads

  // Runs along side a are padded to `a_multiple` elements. With `whole_b`, side b stays one run.
  Tiling(const Variant& variant, const Sides& sides, int halo, bool whole_b, int a_multiple = 1)
      : variant(variant), a(sides.a), b(sides.b), halo(halo) {
    // The rest lengthens side a, unless b needs it to fill its tiles or a has no room.
    const bool b_fills_tiles = 4 * sides.b_run >= 3 * ceil_div(sides.b_run, variant.block_b) * variant.block_b;
    int64_t a_runs = 1;
    for (const Dim& dim : sides.rest) {
      const bool to_b = !whole_b && (a.rank() >= variant.rank || (!b_fills_tiles && b.count() < a.count()));
      (to_b ? b : a).push_back(dim);
      a_runs *= to_b ? 1 : dim.size;
    }
    rows = ceil_div(a_runs * ceil_div(sides.a_run, a_multiple) * a_multiple, variant.block);
    columns = ceil_div(b.count() + std::max(halo - 1, 0), variant.block_b - halo);
  }

  // The elements that the tiles cover, with a charge for each program's fixed work.
  int64_t cost() const {
    if (std::max(a.rank(), b.rank()) > variant.rank) return kUnfit;
    return std::max(rows * columns, kProgramsToFillGpu) *
           ((variant.block + overread) * variant.block_b + 16 * variant.threads);
  }

  void launch(Arguments& arguments, int unit, Sink& sink) const {
    const Grid grid(rows, columns, group_rows);
    arguments.grid(grid).walk(a, variant.rank, unit).walk(b, variant.rank, unit).launch(variant, grid.programs(), sink);
  }
};

template <class Tile>
const Variant* cheapest_tiles(Family family, const Copy& copy, const Tile& tile) {
  return cheapest(variants_of(family, copy.src_width, copy.dst_width), !copy.is_raw(), 1,
                  [&](const Variant& variant) { return tile(variant).cost(); });
}

}  // namespace

Sides sides_of(const Dims& dims, int src_inner) {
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

int dst_run_alignment(const Copy& copy, const Sides& sides) {
  return run_alignment(copy.dst, sides.a, sides.rest, &Dim::dst);
}

bool launch_tile(const Copy& copy, const Sides& sides, Sink& sink) {
  const int width = copy.dst_width, vec = kVectorBytes / width;
  if (!has_contiguous_runs(copy, sides) || sides.a_run % vec != 0 || sides.b_run % vec != 0 ||
      run_alignment(copy.src, sides.b, sides.rest, &Dim::src) < kVectorBytes ||
      dst_run_alignment(copy, sides) < kSectorBytes) {
    return false;
  }
  const auto tile = [&](const Variant& variant) { return Tiling(variant, sides, 0, false); };
  const Variant* variant = cheapest_tiles(Family::kTile, copy, tile);
  if (variant == nullptr) return false;
  const Tiling tiling = tile(*variant);
  tiling.launch(
      Arguments().address(copy.dst).address(copy.src).word(tiling.a.count() / vec).word(tiling.b.count() / vec), width,
      sink);
  return true;
}

bool launch_tile_ragged(const Copy& copy, const Sides& sides, Sink& sink) {
  const int vec = kVectorBytes / copy.dst_width;
  if (!has_contiguous_runs(copy, sides) || !copy.src_storage.is_aligned || sides.b_run < vec) return false;
  const int halo = dst_run_alignment(copy, sides) == kSectorBytes ? 0 : kSectorBytes / copy.dst_width;
  if (halo != 0 && sides.b_run < kShortestRealignedRun) return false;
  const auto tile = [&](const Variant& variant) {
    Tiling tiling(variant, sides, halo, true, vec);
    tiling.overread = 8 * vec;
    return tiling;
  };
  const Variant* variant = cheapest_tiles(Family::kTileRagged, copy, tile);
  if (variant == nullptr) return false;
  const int64_t run_vectors = ceil_div(sides.a_run, vec);
  tile(*variant).launch(Arguments()
                            .realigned_operands(copy, kVectorBytes)
                            .word(sides.a_run)
                            .word(run_vectors * sides.rest.count())
                            .divisor(run_vectors)
                            .word(sides.b_run)
                            .word(halo),
                        1, sink);
  return true;
}

bool launch_staged(const Copy& copy, const Sides& sides, Sink& sink) {
  const int sector = kSectorBytes / copy.dst_width;
  const bool is_unaligned = sides.b[0].dst == copy.dst_width && dst_run_alignment(copy, sides) < kSectorBytes;
  const auto tile = [&](const Variant& variant) {
    const bool wants_halo = is_unaligned && variant.block_b >= 8 * sector && sides.b_run > variant.block_b &&
                            sides.a.rank() + sides.rest.rank() <= variant.rank;
    return Tiling(variant, sides, wants_halo ? sector : 0, wants_halo);
  };
  const Variant* variant = cheapest_tiles(Family::kStaged, copy, tile);
  if (variant == nullptr) return false;
  const Tiling tiling = tile(*variant);
  tiling.launch(Arguments().operands(copy).word(tiling.a.count()).word(tiling.b.count()).word(tiling.halo), 1, sink);
  return true;
}

bool launch_staged_cells(const Copy& copy, Sides sides, Sink& sink) {
  const Dim& cell = copy.dims[0];
  sides.a.push_front(cell);
  sides.a_run *= cell.size;
  const auto a_step = [&](const Variant& variant) { return variant.block / cell.size * cell.size; };
  const auto tile = [&](const Variant& variant) {
    Tiling tiling(variant, sides, 0, false);
    tiling.rows = ceil_div(tiling.a.count(), a_step(variant));
    tiling.group_rows = 1;  // cells end inside sectors, so neighbours along the destination run together
    return tiling;
  };
  const Variant* variant = cheapest_tiles(Family::kStagedCells, copy, tile);
  if (variant == nullptr) return false;
  const Tiling tiling = tile(*variant);
  tiling.launch(Arguments()
                    .operands(copy)
                    .word(tiling.a.count())
                    .word(tiling.b.count())
                    .word(a_step(*variant))
                    .divisor(cell.size),
                1, sink);
  return true;
}

}  // namespace gemscopy::plan

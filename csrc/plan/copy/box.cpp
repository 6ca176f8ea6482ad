// The box family. aot_kernels/kernels/box.py describes the kernel and its arguments.
#include <numeric>
#include <utility>

#include "plan/copy/cells.h"
#include "plan/copy/families.h"

namespace gemscopy::plan {
namespace {

constexpr int kWordBytes = 4, kBanks = 32, kMostDims = 12;

struct Axis {
  Dim dim;
  Dim closed;          // without the gaps between cells
  int64_t extent = 1;  // the box's part of `dim.size`
  int64_t place = 0;   // the stride in shared memory

  bool is_whole() const { return extent == dim.size; }
  int64_t cuts() const { return ceil_div(dim.size, extent); }
};

// A box's contiguous run on one side.
struct Run {
  int64_t bytes;
  Axis* last;  // its outermost axis, the only one that may be cut
};

class Box {
 public:
  explicit Box(const Copy& copy)
      : dst_cells(copy.dims, copy.dst_width, &Dim::dst),
        src_cells(copy.dims, copy.src_width, &Dim::src),
        width_(copy.dst_width) {
    for (const Dim& dim : copy.dims) {
      const int d = rank_++;
      const Dim closed{dim.size, dst_cells.closed(d, dim.dst), src_cells.closed(d, dim.src)};
      axes_[d] = {dim, closed, dst_cells.holds(d) || src_cells.holds(d) ? dim.size : 1};
    }
  }

  const Cells dst_cells, src_cells;

  std::span<Axis> axes() { return {axes_, rank_}; }
  int width() const { return width_; }

  int64_t bytes() {
    int64_t bytes = width_;
    for (const Axis& axis : axes()) bytes *= axis.extent;
    return bytes;
  }

  // The axis that continues a run of this many bytes, or null.
  Axis* after(int64_t bytes, int64_t Dim::* stride) {
    const auto found = std::ranges::find(axes(), bytes, [&](const Axis& axis) { return axis.closed.*stride; });
    return found == axes().end() ? nullptr : &*found;
  }

  Run run(int64_t Dim::* stride) {
    Run run{width_, nullptr};
    while (Axis* next = run.last == nullptr || run.last->is_whole() ? after(run.bytes, stride) : nullptr) {
      run = {run.bytes * next->extent, next};
    }
    return run;
  }

  // Doubles whichever run is behind, until neither can grow. The destination's should be `bias` times as long.
  void grow(int64_t most_bytes, double bias) {
    const auto lengthen = [&](const Run& run) {
      Axis& axis = *run.last;
      const int64_t extent = std::min({2 * axis.extent, axis.dim.size, most_bytes * axis.extent / bytes()});
      return extent > axis.extent && std::exchange(axis.extent, extent);
    };
    for (bool grew = true; grew;) {
      const Run dst = run(&Dim::dst), src = run(&Dim::src);
      grew = dst.bytes < bias * src.bytes ? lengthen(dst) || lengthen(src) : lengthen(src) || lengthen(dst);
    }
    for (Axis& axis : axes()) {
      const int64_t most = axis.extent;
      axis.extent = ceil_div(axis.dim.size, axis.cuts());
      // A cut between sectors splits none.
      const int64_t multiple = kSectorBytes / std::gcd(axis.dim.dst, kSectorBytes);
      if (!axis.is_whole() && most >= 4 * multiple) {
        axis.extent = std::min(ceil_div(axis.extent, multiple), most / multiple) * multiple;
      }
    }
  }

 private:
  int width_;
  size_t rank_ = 0;
  Axis axes_[kMostDims];
};

// How a box leaves shared memory. Runs keep their alignment there, and `dims` holds their places as sources.
struct Stores {
  Run run;
  Axis* cut = nullptr;  // the axis that is cut outside the run, if there is one
  Dims dims;
  int64_t shared_bytes;

  // Also gives each axis its place. The padding comes between neighbouring runs.
  Stores(Box& box, int padding) : run(box.run(&Dim::dst)), shared_bytes(run.bytes) {
    const auto add = [&](Axis& axis) {
      axis.place = shared_bytes + ((axis.dim.dst - shared_bytes) & (kVectorBytes - 1));
      if (axis.place % kSectorBytes == 0) axis.place += kVectorBytes;  // spreads the runs over more banks
      if (dims.rank() == 0) axis.place += padding;
      shared_bytes += (axis.extent - 1) * axis.place;
      dims.push_back({axis.extent, axis.dim.dst, axis.place});
    };
    for (Axis& axis : box.axes()) {
      if (&axis <= run.last) {
        axis.place = axis.closed.dst;
      } else if (axis.is_whole()) {
        add(axis);
      } else if (axis.extent > 1) {
        cut = &axis;
      }
    }
    if (cut != nullptr) add(*cut);
    shared_bytes += kVectorBytes;
  }
};

// How a box reaches shared memory, whose places are the destination of both walks.
struct Loads {
  Dims elements, rows;
  int64_t row_bytes, pieces = 1, pieces_bytes;
  int twist;  // how often, in a warp, threads move on to start at another element of their word
  int turns;

  Loads(Box& box, double few_turns) : row_bytes(box.width()) {
    const Cells& cells = box.src_cells;
    uint32_t taken = 0;
    while (Axis* axis = box.after(row_bytes, &Dim::src)) {
      taken |= 1 << (axis - box.axes().data());
      pieces = ceil_div(axis->extent, kLongestBoxRow / cells.pitch * cells.bytes / row_bytes);
      pieces_bytes = row_bytes * axis->extent;
      const int64_t extent = ceil_div(axis->extent, pieces);
      elements.push_back({extent, axis->place, 0});
      row_bytes *= extent;
      if (pieces > 1) rows.push_back({pieces, extent * axis->place, cells.spanned(row_bytes)});
      if (extent < axis->dim.size) break;
    }
    row_bytes = cells.spanned(row_bytes);
    pieces_bytes = cells.spanned(pieces_bytes);
    for (const Axis& axis : box.axes()) {
      const bool is_taken = taken >> (&axis - box.axes().data()) & 1;
      if (!is_taken && axis.extent > 1) rows.push_back({axis.extent, axis.place, axis.dim.src});
    }
    rows.sort_by_source(pieces > 1);
    choose_twist(box.width(), cells, few_turns);
  }

  // Starts from the twist that suits the row's first dimension, which is usually the best.
  void choose_twist(int width, const Cells& cells, double few_turns) {
    const int sharing = std::gcd(elements[0].dst / width, kBanks);
    twist = sharing * width >= kWordBytes ? sharing : 0;
    turns = count_turns(width, cells, twist);
    for (const int other : {0, 4, 16}) {
      if (turns <= few_turns || width == kWordBytes) break;
      if (const int other_turns = count_turns(width, cells, other); other_turns < turns) {
        twist = other;
        turns = other_turns;
      }
    }
  }

  // About how many turns a warp takes to scatter its words: threads that meet in a bank of shared memory queue.
  int count_turns(int width, const Cells& cells, uint32_t tried_twist) const {
    const uint32_t per_word = kWordBytes / width;
    int queues[kBanks] = {};
    uint32_t last_words[kBanks] = {};
    for (uint32_t thread = 0; thread < kBanks && thread * kWordBytes < row_bytes; ++thread) {
      uint32_t index = thread * per_word + (thread * tried_twist / kBanks & (per_word - 1)), place = 0;
      if (cells.has_gaps()) {
        const uint32_t pitch = cells.pitch / width, cell = cells.bytes / width;
        if (index % pitch >= cell) continue;
        index = index / pitch * cell + index % pitch;
      }
      for (const Dim& dim : elements) {
        const auto size = static_cast<uint32_t>(dim.size);  // dividing is quicker in 32 bits
        place += std::exchange(index, index / size) % size * dim.dst;
      }
      const uint32_t word = place / kWordBytes, bank = word % kBanks;
      // Stores to one word share a turn.
      if (std::exchange(last_words[bank], word) != word || queues[bank] == 0) ++queues[bank];
    }
    return std::ranges::max(queues) * per_word;
  }
};

// A box's way through shared memory.
struct Staging {
  Stores stores;
  Loads loads;

  Staging(Box& box, int padding, double few_turns) : stores(box, padding), loads(box, few_turns) {}
};

// Pads the runs further apart if that fits and spreads a warp's stores over more banks.
Staging staging_of(Box& box, int64_t shared_bytes, double few_turns) {
  const Staging tight(box, 0, few_turns);
  if (tight.loads.turns <= few_turns) return tight;
  const Staging padded(box, kVectorBytes, few_turns);
  return padded.loads.turns < tight.loads.turns && padded.stores.shared_bytes <= shared_bytes ? padded : tight;
}

// The steps between boxes, apart from those along the run. The cut axis comes first.
Dims outer_dims(Box& box, const Stores& stores) {
  Dims outer;
  const auto add = [&](const Axis& axis) {
    outer.push_back({axis.cuts(), axis.extent * axis.dim.dst, axis.extent * axis.dim.src});
  };
  if (stores.cut != nullptr) add(*stores.cut);
  for (const Axis& axis : box.axes()) {
    if (&axis > stores.run.last && axis.extent == 1) add(axis);
  }
  outer.sort_by_source(stores.cut != nullptr);
  return outer;
}

// Whether runs can start on both sides. In a destination that overlaps itself, they could skip a dimension.
bool has_runs(const Copy& copy, Box& box) {
  for (int i = 1; i < copy.dims.rank(); ++i) {
    if (copy.dims[i].dst < copy.dims[i - 1].size * copy.dims[i - 1].dst) return false;
  }
  return copy.dims[0].size > 1 && box.axes()[0].closed.dst == box.width() && box.after(box.width(), &Dim::src);
}

// A box that juts out of the view reads whatever lies between the view's first byte and its last.
bool may_read_between_elements(const Copy& copy) {
  if (copy.src_storage.is_mapped) return true;
  Dims dims = copy.dims;
  dims.sort_by_source();
  int64_t gapless_bytes = copy.src_width;
  for (const Dim& dim : dims) {
    if (dim.src > gapless_bytes) return false;
    gapless_bytes += (dim.size - 1) * dim.src;
  }
  return true;
}

Copy in_half_words(Copy copy) {
  const bool has_rows = copy.has_contiguous_rows();
  const int width = copy.dst_width = copy.src_width /= 2;
  const int64_t halves = has_rows ? 2 * copy.dims.take(0).size : 2;
  copy.dims.push_front({halves, width, width});
  return copy;
}

}  // namespace

std::optional<BoxFigures> add_box(const Copy& copy, const CopyThresholds& tuned, Plan& plan) {
  if (copy.is_raw() && copy.dst_width > kWordBytes) return add_box(in_half_words(copy), tuned, plan);
  if (copy.dims.rank() > kMostDims || !copy.src_storage.is_aligned || !may_read_between_elements(copy))
    return std::nullopt;
  Box box(copy);
  const Cells &dst_cells = box.dst_cells, &src_cells = box.src_cells;
  const int64_t bytes = copy.dims.count() * copy.dst_width;
  const bool is_large = bytes >= tuned.large_box_bytes && !dst_cells.has_gaps();
  const Variant* variant = cheapest(variants_of(Family::kBox, copy.src_width, copy.dst_width), !copy.is_raw(), 1,
                                    [&](const Variant& v) { return is_large ? -v.block : v.block; });
  if (variant == nullptr || !has_runs(copy, box)) return std::nullopt;
  const double wanted_bytes = dst_cells.has_gaps() ? tuned.gapped_box_bytes : bytes / tuned.boxes_to_fill_gpu;
  // A ninth of the shared memory is left for the padding between runs. The source's gaps take as long as its cells.
  const int64_t room = variant->block / 9 * 8 * src_cells.bytes / src_cells.pitch;
  box.grow(std::min<double>(std::max(wanted_bytes, 2 * tuned.smallest_box_bytes), room),
           dst_cells.has_gaps() ? tuned.gapped_destination_bias : tuned.destination_bias);
  const auto [stores, loads] = staging_of(box, variant->block, tuned.harmless_bank_turns);
  const Dims outer = outer_dims(box, stores);
  const int64_t runs = stores.dims.count();
  const bool fits =
      stores.shared_bytes <= variant->block && runs <= variant->threads && loads.rows.count() <= kMostBoxRows &&
      std::max({stores.dims.rank(), loads.rows.rank(), loads.elements.rank(), outer.rank()}) <= variant->rank;
  if (!fits || stores.run.bytes < kSectorBytes) return std::nullopt;

  const Realigned src(copy, kWordBytes);
  const Axis& column = *stores.run.last;
  const Axis cut = stores.cut != nullptr ? *stores.cut : Axis{{1, 0, 0}, {}};
  const int64_t row_words = ceil_div(loads.row_bytes, kWordBytes);
  const int64_t run_chunks = stores.run.bytes / kSectorBytes * (kSectorBytes / kVectorBytes);
  const Grid grid(outer.count(), column.cuts(), tuned.group_rows);
  plan.add(*variant, grid.programs(),
           BoxArguments{.dst = copy.dst,
                        .src = src.address,
                        .src_begin = src.begin,
                        .src_end = src.end,
                        .outer_count = outer.count(),
                        .group = grid.group,
                        .columns = grid.columns,
                        .column_dst = column.extent * column.dim.dst,
                        .column_src = column.extent * column.dim.src,
                        .outer_dims = outer,
                        .rows = loads.rows.count(),
                        .row_bytes = loads.row_bytes,
                        .pieces = loads.pieces,
                        .pieces_bytes = loads.pieces_bytes,
                        .row_words = row_words,
                        .rows_at_once = variant->threads / row_words,
                        .twist = loads.twist,
                        .src_pitch = src_cells.pitch,
                        .src_cell = src_cells.bytes,
                        .row_dims = loads.rows,
                        .element_dims = loads.elements,
                        .run_bytes = stores.run.bytes,
                        .columns_bytes = column.dim.size * column.closed.dst,
                        .runs = runs,
                        .cuts = cut.cuts(),
                        .cuts_runs = runs / cut.extent * cut.dim.size,
                        .chunks = run_chunks,
                        .team_size = std::max<int64_t>(kBanks, variant->threads / std::bit_floor<uint64_t>(runs)),
                        .dst_cell = dst_cells.bytes,
                        .dst_gap = dst_cells.pitch - dst_cells.bytes,
                        .fetches = ceil_div(dst_cells.spanned(stores.run.bytes), kBoxFetchBytes) + 1,
                        .run_dims = stores.dims});
  return BoxFigures{box.bytes(), dst_cells.spanned(stores.run.bytes), loads.row_bytes, loads.turns};
}

}  // namespace gemscopy::plan

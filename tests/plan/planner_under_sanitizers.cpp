// Feeds the planner and the bounds checks sizes near 2^31, 2^32 and 2^63. Built with ASan and UBSan.
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <random>
#include <set>
#include <utility>
#include <vector>

#include "layout/bounds.h"
#include "layout/cut.h"
#include "layout/gaps.h"
#include "layout/overlap.h"
#include "plan/list/planner.h"
#include "plan/tuning.h"

using namespace gemscopy::plan;

extern "C" int __sanitizer_install_malloc_and_free_hooks(void (*)(const volatile void*, size_t),
                                                         void (*)(const volatile void*));

#define REQUIRE(condition) ((condition) || (std::printf("line %d: %s\n", __LINE__, #condition), std::exit(1), false))

namespace {

using Wide = __int128;
using Values = std::vector<int64_t>;

std::mt19937_64 rng(0);
int allocations = 0;

int64_t below(int64_t limit) { return rng() % limit; }

int64_t edgy_value() {
  static const Values edges{0, 1 << 15, 1 << 30, int64_t{1} << 31, int64_t{1} << 32, int64_t{1} << 62, INT64_MAX - 2};
  return below(3) != 0 ? 1 + below(below(2) != 0 ? 4 : 300) : edges[below(edges.size())] + (below(5) - 2);
}

Values edgy_values(size_t count) {
  Values values(count);
  std::ranges::generate(values, edgy_value);
  return values;
}

bool is_valid_view(const Values& sizes, const Values& strides, int64_t offset, int width, int64_t storage_bytes) {
  const auto negative = [](int64_t value) { return value < 0; };
  if (offset < 0 || std::ranges::any_of(sizes, negative) || std::ranges::any_of(strides, negative)) return false;
  if (std::ranges::count(sizes, 0) != 0) return true;
  Wide bytes = width, end = Wide{offset} + 1;
  for (size_t i = 0; i < sizes.size(); ++i) {
    bytes *= sizes[i];
    end += Wide{sizes[i] - 1} * strides[i];
    if (bytes > INT64_MAX || end > INT64_MAX) return false;
  }
  return end * width <= storage_bytes;
}

struct Enough {};

// Plans the job by its rules, and by each of its choices. Returns how many launches the rules take.
template <class Job>
size_t check_plans(const Job& job, void (*check)(const Plan&, const Job&) = nullptr) {
  Tuning tuning;
  const auto launches = [&] {
    Plan plan(tuning);
    plan.add(job);
    REQUIRE(plan.size() > 0);
    for (size_t i = 0; i < plan.size(); ++i) REQUIRE(plan[i].programs > 0 && plan[i].programs <= INT32_MAX / 2);
    if (check != nullptr && tuning.forced == &Job::choices()[0]) check(plan, job);
    return plan.size();
  };
  const size_t count = launches();
  for (const Choice<Job>& choice : Job::choices()) {
    tuning.forced = &choice;
    launches();
  }
  return count;
}

// A copy may have too many pieces to plan them all.
std::vector<Copy> first_pieces(const Copy& copy) {
  std::vector<Copy> pieces;
  try {
    for_each_part(copy, [&](const Copy& piece) {
      pieces.push_back(piece);
      if (pieces.size() == 6) throw Enough();
      return true;
    });
  } catch (Enough) {
  }
  return pieces;
}

// The sum of every byte offset, weighted so that a piece that is lost, repeated or moved changes it.
uint64_t checksum(uint64_t address, int width, const Dims& dims, int64_t Dim::* stride) {
  const Wide bytes = Wide{dims.count()} * width;
  Wide twice_mean = 2 * Wide{address} + width - 1;
  for (const Dim& dim : dims) twice_mean += Wide{dim.size - 1} * dim.*stride;
  return static_cast<uint64_t>(bytes) * static_cast<uint64_t>(twice_mean);
}

// Returns whether the copy had few enough pieces to check them all.
bool check_cuts(const Copy& copy) {
  uint64_t dst_sum = 0, src_sum = 0;
  int64_t bytes = 0, pieces = 0;
  try {
    for_each_part(copy, [&](const Copy& piece) {
      REQUIRE(piece.dst >= copy.dst && piece.dst + piece.dst_extent() <= copy.dst + copy.dst_extent());
      REQUIRE(piece.src >= copy.src && piece.src + piece.src_extent() <= copy.src + copy.src_extent());
      REQUIRE(piece.dst_extent() <= INT32_MAX / 2 + 1 && piece.src_extent() <= INT32_MAX / 2 + 1);
      REQUIRE(alignment(piece.dst, piece.dims, &Dim::dst, kVectorBytes) >= piece.dst_width);
      REQUIRE(alignment(piece.src, piece.dims, &Dim::src, kVectorBytes) >= piece.src_width);
      bytes += piece.dims.count() * piece.dst_width;
      dst_sum += checksum(piece.dst, piece.dst_width, piece.dims, &Dim::dst);
      src_sum += checksum(piece.src, piece.src_width, piece.dims, &Dim::src);
      if (++pieces == 300) throw Enough();
      return true;
    });
  } catch (Enough) {
    return false;
  }
  REQUIRE(bytes == copy.dims.count() * copy.dst_width);
  REQUIRE(dst_sum == checksum(copy.dst, copy.dst_width, copy.dims, &Dim::dst));
  REQUIRE(src_sum == checksum(copy.src, copy.src_width, copy.dims, &Dim::src));
  return pieces > 1;
}

Values dense_permuted_strides(const Values& sizes) {
  Values order(sizes.size()), strides(sizes.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::shuffle(order, rng);
  uint64_t step = 1;
  for (const int64_t dim : order) strides[dim] = std::exchange(step, step * sizes[dim]);
  return strides;
}

bool plan_random_case() {
  const Values sizes = edgy_values(below(6));
  const auto strides = [&] { return below(2) != 0 ? dense_permuted_strides(sizes) : edgy_values(sizes.size()); };
  const Values dst_strides = strides(), src_strides = strides();
  const bool casts = below(3) == 0;
  const int dst_width = 1 << below(casts ? 4 : 5), src_width = casts ? 1 << below(4) : dst_width;
  const auto is_valid = [&](const Values& view_strides, int64_t offset, int width) {
    const int64_t storage_bytes = below(8) != 0 ? INT64_MAX : std::max<int64_t>(edgy_value(), 0);
    const bool valid = is_valid_view(sizes, view_strides, offset, width, storage_bytes);
    REQUIRE(valid == (view_fault(sizes, view_strides, offset, width, storage_bytes) == nullptr));
    return valid && std::ranges::count(sizes, 0) == 0;
  };
  const int64_t dst_offset = edgy_value(), src_offset = edgy_value();
  if (!is_valid(dst_strides, dst_offset, dst_width) || !is_valid(src_strides, src_offset, src_width)) return false;

  const View dst{512 + static_cast<uint64_t>(dst_offset) * dst_width, dst_width, sizes, dst_strides};
  const View src{512 + static_cast<uint64_t>(src_offset) * src_width, src_width, sizes, src_strides};
  REQUIRE(may_overlap(dst, dst) && (may_overlap(dst, src) || dst.address != src.address));
  const Copy copy = normalize(dst, src, {casts ? cast_between(Kind::kSigned, Kind::kFloat) : kRaw});
  const std::vector<Copy> pieces = first_pieces(copy);
  const int64_t repeats = 1 + below(below(100) == 0 ? 700 : 3);
  for (const Copy& piece : pieces) check_plans(CopyJob{piece});
  check_plans(ListJob{[&](ListPlanner& list) {
    for (int64_t i = 0; i < repeats * std::ssize(pieces); ++i) list.add(pieces[i / repeats]);
  }});
  for (const Copy& piece : first_pieces(normalize(dst, dst, {}))) check_plans(FillJob{piece, {}});
  return check_cuts(copy);
}

// The launches must write a dense result from end to end.
void check_parts(const Plan& plan, int64_t bytes) {
  int64_t end = 0;
  for (size_t i = 0; i < plan.size(); ++i) {
    const auto word = [&](std::string_view name, int k = 0) -> int64_t {
      return plan[i].arguments[std::ranges::find(plan[i].variant.fields, name, &Field::name)->offset + k];
    };
    REQUIRE((word("dst") | word("dst", 1) << 32) == end && end % kSectorBytes == 0);
    const Variant& variant = plan[i].variant;
    REQUIRE(int64_t{plan[i].programs} * variant.threads * word("repeats") * variant.vec >= word("count"));
    end += word("count") * variant.dst_width;
  }
  REQUIRE(end == bytes);
}

bool plan_random_remap() {
  const Values src_sizes = edgy_values(1 + below(4)), src_strides = edgy_values(src_sizes.size());
  const int width = 1 << below(5);
  Values sizes = src_sizes, strides(sizes.size());
  std::vector<Rule> rules(sizes.size());
  const Rule::Edge edge = below(2) != 0 ? Rule::kConstant : Rule::kReplicate;
  Wide count = 1;
  for (size_t d = sizes.size(); d-- > 0 && count < Wide{1} << 36; count *= sizes[d]) {
    if (sizes[d] <= 0 || sizes[d] > int64_t{1} << 36) return false;
    rules[d] = below(2) != 0 ? Rule{.is_flipped = below(2) != 0} : Rule{.shift = below(9), .edge = edge};
    sizes[d] += rules[d].shift;
    strides[d] = count;
  }
  if (count >= Wide{1} << 36 || !is_valid_view(src_sizes, src_strides, 0, width, int64_t{1} << 56)) return false;
  const View dst{0, width, sizes, strides}, src{4096, width, src_sizes, src_strides};
  const Remap remap = normalize_remap(dst, src, rules);
  if (!can_remap(remap) || remap.outermost().size / remap.steps_per_launch() > 1000) return false;
  const auto check = [](const Plan& plan, const RemapJob& job) { check_parts(plan, job.dst.extent()); };
  return check_plans(RemapJob{dst, src, rules, {}, &remap}, +check) > 1;
}

// Both kinds of job, on the same random views. Returns whether they were cut.
bool plan_random_lockstep() {
  const Values sizes = edgy_values(1 + below(8));
  const int width = 1 << below(5);
  Lockstep views;
  for (const int64_t size : sizes) views.push_back({size, {}});
  for (int side = 0; side <= Masked::kSecond; ++side) {
    Values strides = edgy_values(sizes.size());
    for (int64_t& stride : strides) stride = below(3) == 0 ? 0 : below(2) != 0 ? 1 : stride;
    if (std::ranges::count(sizes, 0) != 0 || !is_valid_view(sizes, strides, 0, 1 << 27, INT64_MAX)) return false;
    for (size_t d = 0; d < sizes.size(); ++d) views[d].strides[side] = sizes[d] == 1 ? 0 : strides[d] * width;
    views.addresses[side] = 4096 + width * below(2);
  }
  Indexed indexed{
      below(2) != 0, false, width, views, 2, {{{8, 1 + below(9000), width}, {4, 3, int64_t{1} << 40}}}, 0, {}};
  if (below(2) != 0) {
    indexed.key_count = 1;
    for (Lockstep::Axis& axis : indexed.views.axes()) axis.strides[Masked::kSecond] = 0;
  }
  indexed.normalize();
  Masked masked{width, views, {}};
  masked.normalize();
  int64_t count = 0;
  for_each_part(masked, [&](const Masked& part) { return count += part.views.count(); });
  REQUIRE(count == views.count());
  check_plans(IndexedJob{indexed, {}});
  return check_plans(MaskedJob{masked, {}}) > 1;
}

// Dense in any order on both sides. Nothing if one would reach too far.
std::optional<Lockstep> random_rows(int width) {
  const Values sizes = edgy_values(1 + below(3));
  if (std::ranges::count(sizes, 0) != 0) return std::nullopt;
  Lockstep views;
  for (const int64_t size : sizes) views.push_back({size, {}});
  for (const int side : {Indexed::kDst, Indexed::kSrc}) {
    const Values strides = dense_permuted_strides(sizes);
    if (!is_valid_view(sizes, strides, 0, 1 << 28, INT64_MAX)) return std::nullopt;
    for (size_t d = 0; d < sizes.size(); ++d) views[d].strides[side] = sizes[d] == 1 ? 0 : strides[d] * width;
    views.addresses[side] = 4096 + width * below(2);
  }
  views.sort_and_merge();
  return views;
}

// The three kinds of sum, over the same rows. Returns whether the last was cut.
bool plan_random_sums() {
  const Element element{2 << below(3), Kind::kFloat};
  const auto columns = random_rows(element.width);
  if (!columns || columns->count() > int64_t{1} << 32) return false;
  const int64_t count = 2 + below(int64_t{1} << below(22)), rows = 1 + below(int64_t{1} << below(22));
  const int64_t row_bytes = columns->count() * element.width;
  if (count * columns->count() > int64_t{1} << 38) return false;

  Indexed atomic{true, false, element.width, *columns, 1, {{{8, rows, row_bytes}}}, 0, {}};
  atomic.views.push_back({count, {0, row_bytes, 8}});
  atomic.order_and_merge();
  check_plans(AtomicSumJob{atomic, element, {}, {}, 32 * count});

  Indexed keys{true, false, element.width, {}, 1, {{{8, rows, 1}}}, 0, {}};
  keys.views.push_back({count, {0, 0, 8}});
  const auto order = static_cast<Order>(below(5));
  const OrderedSum ordered{{keys, rows, {}}, *columns, row_bytes, row_bytes, element, order, 0, false, {}};
  check_plans(OrderedSumJob{ordered});

  WindowSum windows{*columns, {}, element, Addition::kWide};
  for (Lockstep::Axis& axis : windows.linear.axes()) axis.strides = {axis.strides[0] * 7, axis.strides[1] * 9};
  windows.spreads[0] = {SpreadKind::kReflect, 7, element.width, 9, element.width, 1};
  windows.normalize();
  return check_plans(WindowSumJob{windows}) > 1;
}

// The jobs that count, over a table with the same rows. Returns whether it has over 2^32 elements.
bool plan_random_counts() {
  const int width = 1 << below(5);
  const auto slice = random_rows(width);
  const int64_t positions = 1 + below(int64_t{1} << below(37)), places = 1 + below(positions);
  if (!slice || slice->count() > (int64_t{1} << 38) / positions) return false;
  const int64_t row_bytes = slice->count() * width;
  const DenseMask mask{4096 + static_cast<uint64_t>(below(16)), 1, positions, UINT64_MAX};
  const Values sizes{positions};
  const Coordinates coordinates{4096, 8, 8 * places, sizes};
  check_plans(CompactJob{mask, 4096, 0, nullptr, &coordinates, places});
  check_plans(RunLengthJob{4096, 8, positions, 8, 4096, 0, below(int64_t{1} << below(38)), 4096, width, 4096, width});

  Compact rows{below(2) != 0, width, {}, *slice, row_bytes};
  rows.positions.push_back({positions, {row_bytes}});
  const CompactJob job{mask, 4096, below(2) != 0 ? std::optional<uint64_t>(0) : std::nullopt, &rows, nullptr, places};
  if (!rows.normalize() || !job.can_move_rows()) return false;
  check_plans(job);
  return positions * slice->count() > int64_t{1} << 32;
}

// Returns whether it was cut.
bool plan_random_triangle() {
  const int width = 1 << below(5);
  const Values sizes = edgy_values(2 + below(2));
  Triangle triangle{width, {}, 0, below(2) != 0, {}};
  for (size_t d = 0; d < sizes.size(); ++d) triangle.views.push_back({sizes[d], {0, 0, d == 0, d == 1}});
  for (const int side : {Triangle::kDst, Triangle::kSrc}) {
    const Values strides = dense_permuted_strides(sizes);
    if (std::ranges::count(sizes, 0) != 0 || !is_valid_view(sizes, strides, 0, 1 << 27, INT64_MAX)) return false;
    for (size_t d = 0; d < sizes.size(); ++d) triangle.views[d].strides[side] = strides[d] * width;
    triangle.views.addresses[side] = 4096 + width * below(2);
  }
  triangle.diagonal = below(sizes[0] + sizes[1] + 1) - sizes[0];
  triangle.views.sort_and_merge();
  return check_plans(TriangleJob{triangle}) > 1;
}

void plan_random_jagged() {
  const int width = 1 << below(4);
  const int64_t columns = 1 + below(1 << below(12)), length = 1 + below(1 << below(14));
  const int64_t sequences = 1 + below((kLaunchLimit - (1 << 20)) / columns / length), row_step = columns * width;
  const bool is_padding = below(2) != 0;
  check_plans(JaggedJob{is_padding,
                        4096,
                        4096,
                        width,
                        sequences,
                        length,
                        1 + below(sequences * length),
                        columns,
                        is_padding ? 0 : length * row_step,
                        row_step,
                        width,
                        4096,
                        8,
                        {},
                        false});
}

bool plan_random_windows() {
  const int width = 1 << below(5);
  const Values sizes{1 + below(5000), 1 + below(3000), 1 + below(3000)},
      strides{below(1 << 24), below(9000), below(9000)};
  const auto slide = [&](int dim) {
    return Slide{1 + below(5), 1 + below(3), 1 + below(3), 6 + below(3), sizes[dim], 0};
  };
  const WindowsJob job{0, {4096, width, sizes, strides}, slide(2), slide(1)};
  const auto check = [](const Plan& plan, const WindowsJob& job) {
    const int64_t plane = job.x.taps * job.x.positions() * job.y.taps * job.y.positions();
    if (plan.is_forced()) check_parts(plan, job.src.sizes[0] * plane * job.src.width);
  };
  return !job.obstacle({}) && check_plans(job, +check) > 1;
}

bool plan_random_concat() {
  const int width = 1 << below(5);
  const int64_t rows = 1 + below(int64_t{1} << 30), count = 1 + below(4), columns = 1 + below(5);
  const Values sizes{rows, columns}, strides = edgy_values(2), whole{rows, count * columns}, dense{whole[1], 1};
  if (!is_valid_view(sizes, strides, 0, width, int64_t{1} << 56)) return false;
  const auto concat = concat_of({0, width, whole, dense}, 1, std::vector(count, View{4096, width, sizes, strides}));
  const ConcatJob job{rows * whole[1] * width, whole[1] * width, static_cast<size_t>(count), [&] { return concat; }};
  return concat && check_plans(job, +[](const Plan& plan, const ConcatJob& job) { check_parts(plan, job.bytes); }) > 1;
}

// A view and its gaps cover each byte of a buffer once. Returns whether the view was nested.
bool check_gaps() {
  const Values sizes{1 + below(4), 1 + below(4), 1 + below(4)}, strides{below(60), below(15), below(4)};
  const View view{static_cast<uint64_t>(2 * below(9)), 2, sizes, strides};
  const Copy place = normalize(view, view, {});
  if (!is_nested(place)) return false;
  Values writes(view.address + view.extent() + below(5));
  const auto write = [&](const Copy& copy) {
    for (int64_t i = 0; i < copy.dims.count() * copy.dst_width; ++i) {
      int64_t index = i / copy.dst_width, at = copy.dst + i % copy.dst_width;
      for (const Dim& dim : copy.dims) at += std::exchange(index, index / dim.size) % dim.size * dim.dst;
      ++writes.at(at);
    }
  };
  write(place);
  for_each_gap(place, 0, writes.size(), 0, write);
  REQUIRE(std::ranges::count(writes, 1) == std::ssize(writes));
  return true;
}

void check_partition() {
  const Values sizes = edgy_values(below(4));
  const Wide sum = std::accumulate(sizes.begin(), sizes.end(), Wide{0});
  const int64_t total = static_cast<int64_t>(sum) & INT64_MAX;
  REQUIRE(is_partition(sizes, total) ==
          (sum == total && std::ranges::all_of(sizes, [](int64_t size) { return size >= 0; })));
}

// Returns whether two small views were proved apart although their ranges meet.
bool check_overlap_proof() {
  const auto some = [](int64_t least, int64_t limit) {
    return Values{least + below(limit), least + below(limit), least + below(limit / 3)};
  };
  const Values sizes = some(1, 6), a_strides = some(0, 30), b_strides = below(2) != 0 ? a_strides : some(0, 30);
  const View a{static_cast<uint64_t>(2 * below(12)), 2, sizes, a_strides},
      b{static_cast<uint64_t>(below(24)), 1 << below(3), sizes, b_strides};
  const auto bytes_of = [&](const View& view) {
    std::set<uint64_t> bytes;
    for (int64_t i = 0; i < sizes[0] * sizes[1] * sizes[2] * view.width; ++i) {
      int64_t index = i / view.width, offset = 0;
      for (int d = 0; d < 3; ++d) offset += std::exchange(index, index / sizes[d]) % sizes[d] * view.strides[d];
      bytes.insert(view.address + i % view.width + view.width * offset);
    }
    return bytes;
  };
  const std::set<uint64_t> in_a = bytes_of(a), in_b = bytes_of(b);
  const bool overlap = std::ranges::any_of(in_a, [&](uint64_t byte) { return in_b.contains(byte); });
  REQUIRE(overlap == may_overlap(a, b) && overlap == may_overlap(b, a));
  REQUIRE(any_may_overlap({&a, 1}, {&b, 1}) == may_overlap(a, b));
  return !may_overlap(a, b) && *in_a.begin() < *in_b.rbegin() && *in_b.begin() < *in_a.rbegin();
}

// A small copy, fill and list.
void check_that_planning_stays_off_the_heap() {
  const Values sizes{32, 128}, dense{128, 1}, sliced{256, 1};
  const View dst{512, 4, sizes, dense}, src{1 << 20, 4, sizes, sliced};
  __sanitizer_install_malloc_and_free_hooks([](const volatile void*, size_t) { ++allocations; },
                                            [](const volatile void*) {});
  const Tuning tuning;
  Plan plan(tuning);
  int pieces = 50;
  const auto add_pieces = [&](ListPlanner& list) {
    for (int i = 0; i < pieces; ++i) list.add(normalize(dst, src, {}));
  };
  plan.add(CopyJob{normalize(dst, src, {})});
  plan.add(FillJob{normalize(dst, dst, {}), {}});
  plan.add(ListJob{std::cref(add_pieces)});
  REQUIRE(plan.size() == 3 && allocations == 0);
  pieces = 1000;
  plan.add(ListJob{std::cref(add_pieces)});
  REQUIRE(allocations > 0);
}

}  // namespace

int main() {
  check_that_planning_stays_off_the_heap();
  int cut = 0, proved = 0, remaps_cut = 0, windows_cut = 0, concats_cut = 0, locksteps_cut = 0, nested = 0;
  int sums_cut = 0, huge_counts = 0, triangles_cut = 0;
  for (int i = 0; i < 40000; ++i) {
    cut += plan_random_case();
    proved += check_overlap_proof();
    remaps_cut += plan_random_remap();
    if (i % 10 == 0) windows_cut += plan_random_windows();
    if (i % 10 == 0) concats_cut += plan_random_concat();
    if (i % 10 == 0) sums_cut += plan_random_sums();
    if (i % 4 == 0) huge_counts += plan_random_counts();
    if (i % 4 == 0) triangles_cut += plan_random_triangle();
    if (i % 10 == 0) plan_random_jagged();
    locksteps_cut += plan_random_lockstep();
    nested += check_gaps();
    check_partition();
  }
  std::printf("%d copies cut, %d interleaved views proved apart\n", cut, proved);
  return std::min({cut, proved, nested}) > 500 && std::min({remaps_cut, windows_cut, concats_cut, locksteps_cut,
                                                            sums_cut, huge_counts, triangles_cut}) > 100
             ? 0
             : 1;
}

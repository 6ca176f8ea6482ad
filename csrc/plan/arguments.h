// The types of the kernels' arguments, as in aot_kernels/compiler/arguments.py. The build makes each kernel a struct.
#pragma once

#include <array>
#include <bit>
#include <concepts>
#include <cstring>
#include <numeric>
#include <stdexcept>

#include "layout/compact.h"
#include "layout/indexed.h"
#include "layout/ordered_sum.h"
#include "layout/remap.h"
#include "layout/window_sum.h"
#include "layout/windows.h"

namespace gemscopy::plan {

using namespace layout;

// An argument's place, in 32-bit words.
struct Field {
  const char* name;
  size_t offset, size;
  bool has_addresses;
};

// The bytes of one element, of which those past its width are ignored, and the same repeated to fill a vector.
using ElementBytes = std::array<uint8_t, kVectorBytes>;
using Pattern = std::array<uint32_t, 4>;

inline Pattern pattern_of(const ElementBytes& element, int width) {
  ElementBytes repeated;
  for (size_t i = 0; i < repeated.size(); ++i) repeated[i] = element[i & (width - 1)];
  return std::bit_cast<Pattern>(repeated);
}

namespace arg {

using Words = std::span<uint32_t>;  // zeroed

// For a divisor in [2, 2^31] and n < 2^31, n / divisor is (n * magic) >> (32 + shift).
inline void write_magic(int64_t divisor, Words words) {
  const int shift = std::bit_width(static_cast<uint64_t>(divisor - 1)) - 1;
  words[0] = ((uint64_t{1} << (32 + shift)) + divisor - 1) / divisor;
  words[1] = shift;
}

// Addresses are unsigned and other numbers are not, so one cannot be given for the other.
template <class T>
concept Number = std::signed_integral<T> || std::same_as<T, bool>;

struct Int {
  Int(Number auto value) : value(value) {}
  void write(Words words) const { words[0] = static_cast<uint32_t>(value); }

  int64_t value;
};

struct Address {
  Address(std::same_as<uint64_t> auto value) : value(value) {}
  void write(Words words) const {
    words[0] = static_cast<uint32_t>(value);
    words[1] = value >> 32;
  }

  uint64_t value;
};

struct Offset {
  Offset(std::signed_integral auto value) : value(value) {}
  void write(Words words) const { Address(static_cast<uint64_t>(value)).write(words); }

  int64_t value;
};

template <class T, size_t kCount>
struct Tuple {
  Tuple(const std::array<T, kCount>& values) : values(values) {}
  void write(Words words) const { std::memcpy(words.data(), values.data(), sizeof(values)); }

  std::array<T, kCount> values;
};
using Pair = Tuple<int64_t, 2>;
using Quad = Tuple<int32_t, 4>;

struct Casting {
  Casting(layout::Casting value) : value(value) {}
  void write(Words words) const {
    words[0] = value.cast;
    words[1] = value.saturate;
  }

  layout::Casting value;
};

struct Divisor {
  Divisor(std::signed_integral auto value) : value(value) {}
  void write(Words words) const {
    words[0] = value;
    write_magic(2 * value, words.subspan(1));
  }

  int64_t value;
};

struct Pattern {
  Pattern(const std::array<uint32_t, 4>& value) : value(value) {}
  void write(Words words) const { std::ranges::copy(value, words.begin()); }

  const std::array<uint32_t, 4>& value;
};

// See Note [Walks]. Each side's offsets count units of so many bytes, and steps may wrap.
struct Walk {
  Walk(const Dims& dims, int dst_unit = 1, int src_unit = 1)
      : dims(dims), dst_shift(std::countr_zero<unsigned>(dst_unit)), src_shift(std::countr_zero<unsigned>(src_unit)) {}
  static constexpr size_t size_of(int rank) { return 4 * rank - 2; }

  void write(Words words) const {
    Dim inner{0, 0, 0};
    size_t end = 0;
    for (const Dim& dim : dims) {
      if (dim.size == 1) continue;
      end += inner.size == 0 ? 2 : 4;
      if (end > words.size()) throw std::logic_error("gemscopy: the planner gave a kernel too many dimensions");
      if (inner.size != 0) write_magic(inner.size, words.subspan(end - 4));
      words[end - 2] = (dim.dst - inner.size * inner.dst) >> dst_shift;
      words[end - 1] = (dim.src - inner.size * inner.src) >> src_shift;
      inner = dim;
    }
  }

  const Dims& dims;
  int dst_shift, src_shift;
};

// See Note [Walking together]. The innermost strides are always written, and steps may wrap.
struct Walks {
  Walks(std::span<const Lockstep::Axis> axes, int sides) : axes(axes), sides(sides) {}

  void write(Words words) const {
    if (axes.empty()) return;
    std::copy_n(axes[0].strides.begin(), sides, words.begin());
    size_t end = sides;
    for (size_t i = 1; i < axes.size(); ++i) {
      const auto& [size, strides] = axes[i - 1];
      if (end + 2 + sides > words.size()) throw std::logic_error("gemscopy: the planner gave a kernel too many axes");
      write_magic(2 * size, words.subspan(end));
      for (int side = 0; side < sides; ++side) words[end + 2 + side] = axes[i].strides[side] - size * strides[side];
      end += 2 + sides;
    }
  }

  std::span<const Lockstep::Axis> axes;
  int sides;
};

inline void write_wide(std::initializer_list<uint64_t> values, Words words) {
  std::memcpy(words.data(), values.begin(), values.size() * sizeof(uint64_t));
}

// See Note [Long walks]. It follows the first side, and steps may wrap.
struct LongWalk {
  LongWalk(std::span<const Lockstep::Axis> axes) : axes(axes) {}

  void write(Words words) const {
    if (6 * axes.size() - 4 > words.size()) throw std::logic_error("gemscopy: the planner gave a kernel too many axes");
    write_wide({static_cast<uint64_t>(axes[0].strides[0])}, words);
    for (size_t i = 1; i < axes.size(); ++i) {
      const uint64_t size = axes[i - 1].size, shift = std::bit_width(2 * size - 1) - 1;
      const auto magic = static_cast<uint64_t>(((__uint128_t{1} << (64 + shift)) + 2 * size - 1) / (2 * size));
      write_wide({magic, shift, axes[i].strides[0] - size * axes[i - 1].strides[0]}, words.subspan(6 * i - 4));
    }
  }

  std::span<const Lockstep::Axis> axes;
};

struct Mask {
  Mask(const DenseMask& mask) : mask(mask) {}

  void write(Words words) const {
    const uint64_t width = mask.width, begin = mask.address % kVectorBytes, log_width = std::countr_zero(width);
    const uint64_t firsts = UINT32_MAX / ((uint64_t{1} << width) - 1);
    write_wide({mask.address - begin, begin, begin + mask.count * width, log_width, mask.significant, firsts}, words);
  }

  const DenseMask& mask;
};

// See Note [Keys].
struct Keys {
  Keys(const Indexed& job) : job(job) {}

  void write(Words words) const {
    for (int k = 0; k < job.key_count; ++k) {
      const auto& [width, size, stride] = job.keys[k];
      const auto address = static_cast<int64_t>(job.views.addresses[Indexed::kFirstKey + k]);
      const int64_t values[] = {address, width, size, stride, job.wraps ? size : 0};
      std::memcpy(words.data() + k * sizeof(values) / sizeof(uint32_t), values, sizeof(values));
    }
  }

  const Indexed& job;
};

// See Note [Rules].
struct Rules {
  Rules(std::span<const RuledDim> dims) : dims(dims) {}

  void write(Words words) const {
    auto at = words.begin();
    for (const auto& [size, src_size, stride, rule, is_linear] : dims) {
      const int64_t n = (src_size - 1) * rule.step + 1;
      Divisor(size).write({at, 3});
      const int64_t rest[] = {stride,          is_linear ? 0 : n, std::bit_cast<int32_t>(rule.scale),
                              rule.is_centred, rule.shift,        rule.slope(),
                              rule.below(n),   rule.above(n),     rule.edge == Rule::kConstant};
      at = std::ranges::copy(rest, at + 3).out;
      if (rule.step > 1) Divisor(rule.step).write({at, 3});
      at += 3;
    }
  }

  std::span<const RuledDim> dims;
};

struct Slide {
  Slide(const layout::Slide& value) : value(value) {}

  void write(Words words) const {
    Divisor(value.positions()).write(words);
    Divisor(value.taps).write(words.subspan(3));
    const int64_t rest[] = {value.stride, value.dilation, value.padding, value.src_size - 1, value.src};
    std::ranges::copy(rest, words.begin() + 6);
  }

  const layout::Slide& value;
};

// See Note [Spreads].
struct Spread {
  Spread(const layout::Spread& value) : value(value) {}

  void write(Words words) const {
    const int64_t first[] = {static_cast<int>(value.kind),
                             value.size - 1,
                             value.src_size,
                             value.src,
                             value.padding,
                             std::bit_cast<int32_t>(value.scale),
                             std::bit_cast<int32_t>(value.is_centred ? 0.5f : 0.0f),
                             value.tap_src,
                             value.taps - 1};
    std::ranges::copy(first, words.begin());
    const int64_t common = std::gcd(value.stride, value.dilation);
    const int64_t stride = value.stride / common, dilation = value.dilation / common;
    Divisor(common).write(words.subspan(9));
    Divisor(stride).write(words.subspan(12));
    Divisor(dilation).write(words.subspan(15));
    while (words[18] * stride % dilation != 1 % dilation) ++words[18];
  }

  const layout::Spread& value;
};

struct Terms {
  Terms(const OrderedSum& sum, uint64_t pairs) : sum(sum), pairs(pairs) {}

  void write(Words words) const {
    const auto wide = [](auto value) { return static_cast<uint64_t>(value); };
    const Bags& bags = sum.bags;
    write_wide({bags.of_terms, wide(bags.width), wide(bags.count), bags.sizes, bags.weights, wide(bags.weight_step),
                pairs, wide(sum.dst_step), wide(sum.src_step), wide(sum.order), sum.new_bytes != 0, sum.by_frequency},
               words);
  }

  const OrderedSum& sum;
  uint64_t pairs;
};

// See Note [Table argument].
struct Table {
  Table(std::span<const uint32_t> directory, std::span<const uint32_t> pieces) : directory(directory), pieces(pieces) {}
  void write(Words words) const {
    std::copy_n(pieces.data(), pieces.size(), std::copy_n(directory.data(), directory.size(), words.data()));
  }

  std::span<const uint32_t> directory, pieces;
};

}  // namespace arg

// The size of a record in a table, with a walk of rank 1.
template <class Record>
constexpr size_t kWords = std::rbegin(Record::kFields)->offset + std::rbegin(Record::kFields)->size;

// Writes a generated struct. The last field takes all the words that are left, and zeroed ones may stay unused.
[[gnu::always_inline]] inline void pack(const auto& arguments, std::span<const Field> fields, arg::Words words) {
  const Field* field = fields.data();
  arguments.for_each([&](const auto& value) {
    value.write(words.subspan(field->offset, field == &fields.back() ? std::dynamic_extent : field->size));
    ++field;
  });
}

}  // namespace gemscopy::plan

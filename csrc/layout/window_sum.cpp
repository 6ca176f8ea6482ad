#include "layout/window_sum.h"

#include <cmath>
#include <numeric>

namespace gemscopy::layout {

int64_t Spread::most_terms() const {
  const int64_t after = src_size - size - padding;
  switch (kind) {
    case SpreadKind::kNearest:
      return std::min<int64_t>(std::ceil(scale), src_size);
    case SpreadKind::kReplicate:
      return size == 1 ? src_size : 1 + std::max<int64_t>({padding, after, 0});
    case SpreadKind::kReflect:
      return 2 + (padding + after >= size - 1);
    case SpreadKind::kSlide:
      return std::min(ceil_div(taps, stride / std::gcd(stride, dilation)), src_size);
    default:
      return 1;
  }
}

void WindowSum::normalize() {
  Spread& x = spreads[0];
  if (x.kind == SpreadKind::kSlide && x.dilation == 1 && x.dst == element.width && x.tap_src == element.width) {
    if (const int64_t run = std::gcd(std::gcd(x.size, x.padding), std::gcd(x.taps, x.stride));
        run * element.width >= kVectorBytes) {
      linear.push_back({run, {x.dst, x.tap_src}});
      for (int64_t* length : {&x.size, &x.padding, &x.taps, &x.stride}) *length /= run;
      x.dst = x.tap_src = run * element.width;
    }
  }
  linear.sort_and_merge();
}

int64_t WindowSum::product(int64_t (*of_spread)(const Spread&)) const {
  return of_spread(spreads[0]) * of_spread(spreads[1]) * of_spread(spreads[2]);
}

int64_t WindowSum::plane_size() const {
  return product([](const Spread& spread) { return spread.size; });
}

bool WindowSum::is_innermost(int axis) const {
  const auto is_outside = [&](const Spread& spread) {
    return spread.size == 1 || spread.dst > linear[0].strides[kDst];
  };
  return axis == 0 && linear[0].size > 1 && std::ranges::all_of(spreads, is_outside);
}

std::optional<int> WindowSum::vector_axis(Side side) const {
  std::optional<int> found;
  uint64_t bits = linear.addresses[side];
  for (int i = 0; i < linear.rank(); ++i) {
    const bool is_run = !found && linear[i].strides[side] == element.width;
    bits |= is_run ? linear[i].size * element.width : linear[i].strides[side];
    if (is_run) found = i;
  }
  for (const Spread& spread : spreads) bits |= side == kDst ? spread.dst : spread.src | spread.tap_src;
  return bits % kVectorBytes == 0 ? found : std::nullopt;
}

int64_t WindowSum::src_step() const {
  const Spread& x = spreads[0];
  if (is_innermost(0)) return linear[0].strides[kSrc];
  return x.taps > 1 ? std::min(x.src, x.tap_src) : x.src;
}

bool fits_one_launch(const WindowSum& sum) {
  return sum.linear.fits_one_launch() && sum.linear.count() * sum.plane_size() <= kLaunchLimit / 2;
}

WindowSum split(WindowSum& sum) {
  WindowSum rest = sum;
  rest.linear = sum.linear.halve();
  return rest;
}

}  // namespace gemscopy::layout

// The functional, in-place and out= forms of an op that only the override serves. They share one body, which derives
// from Body and adds route(), and write(dst) for a result that is not empty.
#pragma once

#include "ops/common/declaration.h"
#include "ops/common/elementwise.h"
#include "ops/common/out.h"

namespace gemscopy::ops {

struct Input {
  const Tensor* tensor;
  bool may_be_result = false;  // element for element
};

struct Body {
  const Tensor& like;  // has the result's device
  at::ScalarType dtype = like.scalar_type();
  at::DimVector sizes, strides;  // without strides, the result is contiguous
  c10::SmallVector<Input, 3> read;
  // How often aten's kernel calls an op that writes its new result, and so may bump its version.
  int nested_writes = 0;
  bool is_sized_late = false;     // by `prepare`, which counts a mask. Then the result may be empty
  const Tensor* given = nullptr;  // the result, unless it is known that it must be allocated or resized

  explicit Body(const Tensor& like) : like(like) {}

  // Whether the result is a tensor of the caller's that needs no resizing, and so has its own strides.
  bool keeps_given() const { return given != nullptr && given->sizes() == at::IntArrayRef(sizes); }

  // Work on the inputs that must precede the result, such as an upload. A body may set the strides as late as this.
  void prepare() {}

  // `takes_dtype` says whether aten's kernel does. It launches nothing for a result that is empty.
  Route route_if(bool takes_dtype) const;

  // For a call that waits for a size. aten's own wait then fails a graph capture in its words.
  Route route_to_count(Route route) const;

  // For an obstacle that depends on the result's strides. To decline in `write` would cost an exception's microseconds.
  Route route_by_result(Route route, c10::function_ref<Obstacle(const Operand& result)> obstacle_of) const;
};

// `route` is the body's own. Whatever aten refuses of `dst` has an obstacle here.
Route route_into(const Tensor& dst, const Body& body, Route route);
// The same, whatever sizes the result will have.
Route route_into_unsized(const Tensor& dst, const Body& body, Route route);

template <class B, class Op>
struct Functional : B {
  using Aten = Op;
  using B::B;

  Tensor run() {
    B::prepare();
    const c10::Device device = B::like.device();
    Tensor result =
        B::strides.empty() ? allocate(B::sizes, B::dtype, device) : allocate(B::sizes, B::strides, B::dtype, device);
    B::write(result);
    for (int i = 0; i < B::nested_writes; ++i) bump_as_nested_op(result);
    return result;
  }
};

template <class B, class Op>
struct InPlace : B {
  using Aten = Op;
  Tensor& target;

  InPlace(Tensor& self, const auto&... arguments) : B(self, arguments...), target(self) { B::given = &self; }

  Route route() {
    return target.sizes() == at::IntArrayRef(B::sizes) ? route_into(target, *this, B::route()) : Reason::kInvalid;
  }

  Tensor& run() {
    B::prepare();
    B::write(target);
    return target;
  }
};

// Gives B all of a call's arguments but the last, which is `out`.
template <class B, class Op>
struct WithOut : B {
  using Aten = Op;
  Tensor& out;

  explicit WithOut(auto&... arguments)
      : WithOut(std::make_index_sequence<sizeof...(arguments) - 1>(), std::tie(arguments...)) {}

 private:
  template <size_t... kFirst>
  WithOut(std::index_sequence<kFirst...>, auto arguments)
      : B(std::get<kFirst>(arguments)...), out(std::get<sizeof...(kFirst)>(arguments)) {}
};

template <class B, class Op>
struct IntoOut : WithOut<B, Op> {
  using WithOut<B, Op>::WithOut;
  using WithOut<B, Op>::out;

  Route route() {
    if (B::is_sized_late || (out.sizes() == at::IntArrayRef(B::sizes) && out.scalar_type() == B::dtype))
      B::given = &out;
    return (B::is_sized_late ? route_into_unsized : route_into)(out, *this, B::route());
  }

  Tensor& run() {
    B::prepare();
    if (resize_out(out, B::sizes) && !B::strides.empty())
      out.unsafeGetTensorImpl()->set_sizes_and_strides(B::sizes, B::strides);
    B::write(out);
    return out;
  }
};

// Why a kernel that can only write a tensor like its new result cannot write `out`, once that is resized if empty.
Obstacle like_result_obstacle(const Tensor& out, const Tensor& src, const Geometry& result);

// The out= form of an op that has such a kernel. F is its functional form, with result() and write(dst).
template <class F, class Op>
struct IntoLikeResult : WithOut<F, Op> {
  const Tensor& input;

  IntoLikeResult(const Tensor& self, auto&... rest) : WithOut<F, Op>(self, rest...), input(self) {}

  Route route() {
    const Route route = F::route();
    return route.is_atens() ? route : like_result_obstacle(this->out, input, F::result());
  }

  Tensor& run() {
    const auto [sizes, strides] = F::result();
    if (resize_out(this->out, sizes)) this->out.unsafeGetTensorImpl()->set_sizes_and_strides(sizes, strides);
    F::write(this->out);
    return this->out;
  }
};

}  // namespace gemscopy::ops
